//! Lays out the help for a newcomer: commands by task, and a short `watch arm -h`.

use clap::{Arg, ArgAction, Command};

/// Every visible command, under the task that it serves.
const TASKS: [(&str, &[&str]); 6] = [
    ("Watch a command or a log", &["arm", "wait", "list", "output", "kill"]),
    ("Let a model arm its own watches", &["setup", "doctor", "mcp"]),
    ("Put an agent on a service", &["replay", "init", "check", "daemon", "reload", "stop"]),
    ("Find out what happened", &["status", "history", "why", "report"]),
    ("Steer the agent", &["say", "mute", "unmute", "approve", "deny", "retry"]),
    ("Build on it", &["serve", "completions"]),
];

const COMMON_ARM_FLAGS: &str = "\
What to watch:
  -c, --command <TEXT>  Run this command
  -f, --file <PATH>     Follow this file from its end
      --every <D>       Run the command again at this interval, such as 30s
What to wake for (every line by default):
      --auto            A failure with its reason, a pass, a server that is up
  -e, --pattern <RE>    Lines that match
      --exclude <RE>    Not the lines that match
What to wait for:
      --until <RE>      End at this line
      --ready-port <N>  Say when this port accepts connections
      --timeout <D>     Give up after this long
Where wakes go (stdout by default):
      --exec <CMD>      To this command's stdin
      --detach          To `watch wait`; the watch runs in the background
      --label <TEXT>    Under this name

`watch arm --help` has examples, exit statuses and all the other flags.";

/// A method, so that `#[command(…)]` can call it.
pub(super) trait CommandsByTask {
    /// Clap itself can list subcommands only under one heading.
    fn list_commands_by_task(self) -> Self;
}

impl CommandsByTask for Command {
    fn list_commands_by_task(self) -> Self {
        let (heading, literal) = (self.get_styles().get_header(), self.get_styles().get_literal());
        let mut list = String::new();
        for (task, names) in TASKS {
            list.push_str(&format!("\n{heading}{task}:{heading:#}\n"));
            for command in names.iter().filter_map(|name| self.find_subcommand(name)) {
                let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
                list.push_str(&format!("  {literal}{name:<12}{literal:#} {about}\n"));
            }
        }
        let options = format!("{heading}Options:{heading:#}\n{{options}}");
        self.help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{options}{{after-help}}"
        ))
    }
}

/// `-h` shows the common flags in a few words each, and `--help` still shows all of them.
pub(super) fn shorten_arm(arm: Command) -> Command {
    let help = Arg::new("help").short('h').long("help").action(ArgAction::Help);
    arm.disable_help_flag(true)
        .arg(help.help("Print help; -h is the short form").help_heading(None))
        .mut_args(|flag| flag.hide_short_help(true))
        .after_help(COMMON_ARM_FLAGS)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::args::Cli;

    #[test]
    fn every_visible_command_is_under_one_task() {
        let cli = Cli::command();
        let visible = cli.get_subcommands().filter(|command| !command.is_hide_set());
        let mut visible: Vec<_> = visible.map(Command::get_name).collect();
        let mut listed = TASKS.map(|(_, names)| names).concat();
        visible.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, visible);
    }

    #[test]
    fn the_short_help_of_arm_fits_a_screen_and_names_real_flags() {
        let mut arm = Cli::command().find_subcommand("arm").unwrap().clone();
        let (short, long) = (arm.render_help().to_string(), arm.render_long_help().to_string());
        assert!(short.lines().count() <= 24, "{short}");
        assert!(short.lines().all(|line| line.len() <= 80), "{short}");
        for line in COMMON_ARM_FLAGS.lines().filter(|line| line.starts_with(' ')) {
            let flag = line.trim_start().split("  ").next().unwrap();
            assert!(long.contains(&format!(" {flag}\n")), "{flag}");
        }
    }
}
