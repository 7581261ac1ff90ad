//! How much memory there is to work with.

pub fn available() -> usize {
    const WHERE_UNKNOWN: u64 = 4 << 30;
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let of_machine = Some(system.available_memory()).filter(|&bytes| bytes > 0).unwrap_or(WHERE_UNKNOWN);
    // A container's free memory counts its file cache as used, so its limit less its processes is the better figure.
    let of_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    usize::try_from(of_machine.min(of_container)).unwrap_or(usize::MAX)
}
