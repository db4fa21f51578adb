import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["src/**"], files: ["**/*.{js,mjs}"], languageOptions: { globals: globals.node } },
  { files: ["src/**/*.js"], languageOptions: { globals: globals.browser } },
];
