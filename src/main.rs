fn main() -> std::process::ExitCode {
    lyricknn::cli::main()
}
