//! A profile written for dsh-watch runs unchanged, with dsh as its default agent.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::release_check::daemon::{BRIEF, Daemon};
use crate::release_check::dsh;
use crate::release_check::install::Installs;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};

pub(super) fn run(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    dsh::set_up(stage, installs)?;
    stage.set_env("SHOP_PERSONA", "You are the night watch of the shop.");
    stage.write("dsh/profiles/shop/cordis.patch.yml", &patch())?;
    let daemon = sheet.check("boot by its name", || Daemon::start(stage, Path::new("shop")))?;
    sheet.check("brief, and dsh gets its own rows", || {
        let request = stage.model.expect(BRIEF)?;
        ensure!(request.system_prompt().contains("night watch"), "dsh did not get the persona");
        request.say("On watch.")
    })?;
    sheet.timed("wake on a match", || {
        daemon.rest()?;
        let (request, latency) = stage.wake_with("FATAL out of stock")?;
        request.say("Reordered.").map(|()| latency)
    })
}

fn patch() -> String {
    format!(
        "\
- id: system-prompt
  config:
    persona: !!js process.env.SHOP_PERSONA
    personaPrefix: !!js process.env.SHOP_PERSONA   # its name in later versions
- id: dsh-watch
  config:
    pollIntervalMs: 300
    autoArm:
      - source: file
        path: {LOG}
        pattern: ERROR|FATAL
- insert:
    - id: dsh-watch-daemon
      name: '@dshworks/dsh-watch/daemon'
      config:
        brief: {BRIEF}
"
    )
}
