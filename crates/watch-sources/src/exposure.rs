//! Finds a secret that is not kept from the machine's other users.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const READ_BY_GROUP_OR_OTHERS: u32 = 0o044;

/// What to say about `secret_file`, if others than its owner may read it.
pub fn exposure_warning(secret_file: &Path) -> Option<String> {
    let mode = secret_file.metadata().ok()?.permissions().mode();
    let file = secret_file.display();
    (mode & READ_BY_GROUP_OR_OTHERS != 0)
        .then(|| format!("other users can read the secret in {file}; run `chmod 600 {file}`"))
}
