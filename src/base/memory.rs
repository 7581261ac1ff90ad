//! How much memory there is to work with.

/// The bytes that the machine, or the container that we run in, can still give.
pub fn available() -> usize {
    const WHERE_UNKNOWN: u64 = 4 << 30;
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let of_machine = Some(system.available_memory()).filter(|&bytes| bytes > 0).unwrap_or(WHERE_UNKNOWN);
    // A container's free memory counts its file cache as used, so its limit less its processes is the better figure.
    let of_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    usize::try_from(of_machine.min(of_container)).unwrap_or(usize::MAX)
}

/// The cap that `ulimit -v` sets. An allocation past it aborts the process, however much memory is free.
pub fn address_space() -> Option<usize> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    return rustix::process::getrlimit(rustix::process::Resource::As).current?.try_into().ok();
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    None
}
