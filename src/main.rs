fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    give_memory_back();
    prepare_environment();
    chatspool::cli::main()
}

/// clap reads variables straight from the environment, so that is where they are put right.
#[expect(unsafe_code)]
fn prepare_environment() {
    for (name, value) in chatspool::cli::environment() {
        // SAFETY: no other thread has started.
        match value {
            Some(value) => unsafe { std::env::set_var(name, value) },
            None => unsafe { std::env::remove_var(name) },
        }
    }
}

/// Left alone, glibc takes each large block that is freed as a reason to keep more, and does so for every thread. A
/// few huge answers from YouTube would then stay resident for good.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
fn give_memory_back() {
    for (setting, value) in
        [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20), (libc::M_ARENA_MAX, 2)]
    {
        // SAFETY: mallopt only sets numbers, and no other thread has started.
        unsafe { libc::mallopt(setting, value) };
    }
}
