fn main() -> std::process::ExitCode {
    kibitzer::main()
}
