import js from "@eslint/js";
import globals from "globals";

// eslint is run from the repository's root, so the paths start there.
export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["src/**"], files: ["**/*.{js,mjs}"], languageOptions: { globals: globals.node } },
  { files: ["src/**/*.js"], languageOptions: { globals: globals.browser } },
  // These also hold functions that run in the page.
  { files: ["tests/web/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: ["src/**/*.js"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Use h()." })),
      ],
    },
  },
];
