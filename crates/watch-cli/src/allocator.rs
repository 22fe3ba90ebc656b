//! Keeps a moment's need of memory from staying with a process that then idles for days.

/// glibc raises both of these thresholds with each large block that is freed, and then keeps up to
/// twice that block's size free for each thread. Setting them turns that off.
#[allow(unsafe_code)]
pub(crate) fn keep_little_in_reserve() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: they only set numbers, and no other thread runs yet.
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 1024 * 1024);
        nix::libc::mallopt(nix::libc::M_TRIM_THRESHOLD, 512 * 1024);
    }
}
