fn main() -> std::process::ExitCode {
    chatspool::cli::main()
}
