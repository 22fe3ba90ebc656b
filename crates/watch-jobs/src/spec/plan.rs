//! Validates a request, and turns it into a watch's settings and terms, and a source's options.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use watch_core::{
    Audience, Carryover, Condition, KnownSecrets, Pattern, Redactor, Seen, Settings, Terms,
    Watched, one_line,
};
use watch_sources::{
    CommandOptions, FileOptions, HttpOptions, NatsOptions, Probe, Rerun, Timer, exposure_warning,
};

use super::limits::within;
use super::{
    CommandLine, HeardStream, Limits, Overflow, Patterns, Refusal, Restart, Span, TimerEnd,
    WatchSpec,
};
use super::{files, http, nats, waits};
use crate::{JobInfo, Request};

const MAX_CONTEXT_LINES: usize = 1000;
const SHORTEST_INTERVAL: Span = Span(Duration::from_millis(10));
const LONGEST_INTERVAL: Span = Span(Duration::from_secs(3650 * 86_400));

pub(crate) enum SourcePlan {
    Files(Box<FileOptions>),
    Http(HttpOptions),
    Command(CommandOptions),
    Stdin,
    Process(u32),
    Timer(Timer),
    Silent,
    Nats(Box<NatsOptions>),
}

pub(crate) struct Plan {
    /// Without its id, unless the request names one.
    pub(crate) info: JobInfo,
    pub(crate) settings: Settings,
    pub(crate) terms: Terms,
    pub(crate) source: SourcePlan,
    pub(crate) probes: Vec<Probe>,
}

impl Plan {
    pub(crate) fn new(request: &Request, limits: &Limits) -> Result<Self, Refusal> {
        check_combination(&request.spec)?;
        waits::check_keys(request)?;
        let settings = settings(request, limits)?;
        let info = info(request, &settings.redactor);
        let is_note = request.spec.timer.is_some() && request.spec.label.is_some();
        let terms = Terms { note: is_note.then(|| info.label.clone()), ..terms(request) };
        let probes = waits::probes(request)?;
        Ok(Self { info, terms, source: source(request)?, probes, settings })
    }

    /// For a watch that is handed its bytes, as UTF-8.
    pub(crate) fn without_source(spec: &WatchSpec, limits: &Limits) -> Result<Self, Refusal> {
        let spec = WatchSpec { stdin: true, ..spec.clone() };
        let request = Request { audience: Audience::Shell, ..Request::new("", spec) };
        let mut settings = settings(&request, limits)?;
        settings.encoding = Default::default();
        settings.seen = None;
        let info = info(&request, &settings.redactor);
        let (terms, source) = (terms(&request), SourcePlan::Stdin);
        Ok(Self { info, terms, source, probes: Vec::new(), settings })
    }
}

fn check_combination(spec: &WatchSpec) -> Result<(), Refusal> {
    let refuse_if =
        |wrong: bool, message: &str| if wrong { Err(Refusal::new(message)) } else { Ok(()) };
    let (is_file, is_command, repeats) =
        (spec.follows_files(), spec.command.is_some(), spec.every.is_some());
    nats::check_keys(spec)?;
    let sources = [is_file, is_command, spec.stdin, spec.nats.is_some(), spec.listen.is_some()]
        .into_iter()
        .filter(|&given| given)
        .count();
    refuse_if(
        sources == 0
            && spec.pid.is_none()
            && spec.timer.is_none()
            && !spec.only_waits_to_be_ready(),
        "there is nothing to watch; give a `file`, a `command`, a `pid` or a `timer`",
    )?;
    refuse_if(
        sources > 1 && spec.nats.is_some(),
        "a watch has one source; arm another for `nats`",
    )?;
    refuse_if(
        sources > 1 && spec.listen.is_some(),
        "a watch has one source; arm another for `listen`",
    )?;
    refuse_if(sources > 1, "a watch has one source; give a `file` or a `command`, not both")?;
    refuse_if(sources == 1 && !is_file && spec.pid.is_some(), "`pid` goes alone or with a `file`")?;
    let for_commands = [
        ("workdir", spec.workdir.is_some()),
        ("stream", spec.stream != HeardStream::Both),
        ("pty", spec.pty),
        ("hold_stdin", spec.hold_stdin),
        ("every", repeats),
        ("restart", spec.restart.is_some()),
    ];
    for (key, given) in for_commands {
        refuse_if(given && !is_command, &format!("`{key}` is for commands only; leave it out"))?;
    }
    refuse_if(spec.changes && !repeats, "`changes` compares runs; add `every`")?;
    refuse_if(
        repeats && spec.restart.is_some(),
        "`every` already runs the command again; leave out `restart`",
    )?;
    refuse_if(
        spec.no_redact && !spec.redact.0.is_empty(),
        "`no_redact` masks nothing; leave out it or `redact`",
    )?;
    let is_blank = |command: &CommandLine| command.to_string().trim().is_empty();
    refuse_if(
        spec.command.as_ref().is_some_and(is_blank),
        "the `command` is empty; say what to run",
    )
}

fn settings(request: &Request, limits: &Limits) -> Result<Settings, Refusal> {
    let spec = &request.spec;
    let limits = Limits {
        window: spec.window.unwrap_or(limits.window),
        linger: spec.linger.unwrap_or(limits.linger),
        max_notice_bytes: spec.max_notice_bytes.unwrap_or(limits.max_notice_bytes),
        backlog_bytes: spec.backlog_bytes.unwrap_or(limits.backlog_bytes),
        ..*limits
    };
    limits.validate()?;
    spec.check_news_options()?;
    within("before_context", spec.before_context, 0..=MAX_CONTEXT_LINES)?;
    within("after_context", spec.after_context, 0..=MAX_CONTEXT_LINES)?;
    for (key, span) in [
        ("every", spec.every),
        ("silence", spec.silence),
        ("timeout", spec.timeout),
        ("ready_timeout", spec.ready_timeout),
        ("timer", spec.timer.and_then(TimerEnd::duration)),
    ] {
        span.map_or(Ok(()), |span| within(key, span, SHORTEST_INTERVAL..=LONGEST_INTERVAL))?;
    }
    let compile = |Patterns(sources): &Patterns| {
        let patterns = sources.iter().map(|source| Pattern::new(source, spec.ignore_case));
        patterns.collect::<Result<Vec<_>, _>>().map_err(Refusal::new)
    };
    let mut settings = Settings::default();
    settings.filter.patterns = compile(&spec.pattern)?;
    for condition in &spec.r#where.0 {
        settings
            .filter
            .conditions
            .push(Condition::new(condition, spec.ignore_case).map_err(Refusal::new)?);
    }
    settings.attention = spec.attention();
    settings.is_command = spec.command.is_some();
    settings.takes_input = spec.pty || spec.hold_stdin;
    settings.may_buffer = spec.may_buffer();
    settings.audience = request.audience;
    settings.filter.exclude = compile(&spec.exclude)?;
    settings.filter.urgent = compile(&spec.urgent)?;
    settings.filter.ready = compile(&spec.ready)?;
    settings.filter.until = compile(&spec.until)?;
    for (key, patterns) in [
        ("exclude", &spec.exclude),
        ("urgent", &spec.urgent),
        ("until", &spec.until),
        ("ready", &spec.ready),
    ] {
        if patterns.0.iter().any(String::is_empty) {
            return Err(Refusal::new(format!(
                "an empty `{key}` would match every line; give a pattern or leave it out"
            )));
        }
    }
    settings.redactor =
        if spec.no_redact { Redactor::off() } else { Redactor::with(compile(&spec.redact)?) };
    if spec.command.is_some() {
        settings.redactor.keep(match request.env.clone() {
            Some(variables) => KnownSecrets::in_variables(variables),
            None => KnownSecrets::in_variables(std::env::vars_os()),
        });
    }
    settings.encoding = spec
        .encoding
        .as_deref()
        .map_or(Ok(Default::default()), str::parse)
        .map_err(Refusal::new)?;
    (settings.window, settings.linger) = (limits.window.0, limits.linger.0);
    (settings.max_notice_bytes, settings.backlog_bytes) =
        (limits.max_notice_bytes, limits.backlog_bytes);
    settings.silence = spec.silence.map(|span| span.0);
    settings.says_when_over = request.news_rules().resolved.is_some();
    (settings.before, settings.after) = (spec.before_context, spec.after_context);
    (settings.traces, settings.queue) = (!spec.no_traces, spec.overflow == Overflow::Queue);
    http::adjust(&mut settings, request);
    settings.seen = spec.every.map(|_| {
        let saved = request.resume.as_ref().and_then(|progress| progress.seen.clone());
        let is_narrowed = !spec.pattern.0.is_empty() || !spec.r#where.0.is_empty();
        let is_state = spec.changes || is_narrowed || spec.is_auto();
        saved.unwrap_or_else(|| Seen::new(!spec.from_start)).last_run_only(is_state)
    });
    Ok(settings)
}

fn terms(request: &Request) -> Terms {
    let spec = &request.spec;
    let watched = match (&spec.command, spec.every) {
        (Some(_), Some(Span(interval))) => Watched::RepeatedCommand(interval),
        (Some(_), None) => Watched::Command,
        (None, _) if spec.pid.is_some() => Watched::Process,
        (None, _) if spec.only_waits_to_be_ready() => Watched::Probes,
        (None, _) => Watched::Stream,
    };
    let carryover = request.resume.as_ref().map(|progress| Carryover {
        events_spent: progress.events_spent,
        failing: progress.failing.clone(),
    });
    Terms {
        watched,
        timeout: spec.timeout.map(|span| span.0),
        max_events: spec.max_events.unwrap_or(0),
        tells_when_ready: spec.tells_when_ready(),
        ready_timeout: spec.ready_timeout.map(|span| span.0),
        carryover: carryover.unwrap_or_default(),
        ..Terms::default()
    }
}

fn source(request: &Request) -> Result<SourcePlan, Refusal> {
    let spec = &request.spec;
    if let Some(files) = files::source(request)? {
        return Ok(files);
    }
    if let Some(options) = http::options(request)? {
        return Ok(SourcePlan::Http(options));
    }
    if let Some(url) = &spec.nats {
        return Ok(SourcePlan::Nats(Box::new(nats::options(request, url)?)));
    }
    if let Some(end) = spec.timer {
        let armed_at = request.resume.as_ref().map(|progress| progress.armed_at);
        return Ok(SourcePlan::Timer(end.timer(armed_at.unwrap_or_else(SystemTime::now))));
    }
    if spec.only_waits_to_be_ready() {
        return Ok(SourcePlan::Silent);
    }
    let Some(command) = &spec.command else {
        return Ok(spec.pid.map_or(SourcePlan::Stdin, SourcePlan::Process));
    };
    let mut options = CommandOptions::new(request.argv(command));
    options.workdir =
        spec.workdir.as_deref().map(|workdir| request.resolve(workdir)).or(request.cwd.clone());
    if let Some(workdir) = options.workdir.as_ref().filter(|workdir| !workdir.is_dir()) {
        return Err(Refusal::new(format!(
            "`workdir` {} is not a folder; name one that exists",
            workdir.display()
        )));
    }
    (options.env, options.pty, options.hold_stdin) =
        (request.env.clone(), spec.pty, spec.hold_stdin);
    // A failure explains itself on stderr, so the job always reads that, if only muted.
    options.stderr_only = spec.stream == HeardStream::Stderr;
    options.umask = request.umask;
    options.keeps_leftovers = request.keeps_leftovers;
    options.is_models = request.audience == watch_core::Audience::Model;
    options.rerun = match (spec.every, spec.restart) {
        (Some(Span(interval)), _) => Rerun::Every(interval),
        (None, Some(Restart::OnFailure)) => Rerun::OnFailure,
        (None, Some(Restart::Always)) => Rerun::Always,
        (None, Some(Restart::Never) | None) => Rerun::Never,
    };
    Ok(SourcePlan::Command(options))
}

pub(crate) fn info(request: &Request, redactor: &Redactor) -> JobInfo {
    let spec = &request.spec;
    let (source, target) = match (&spec.command, spec.pid) {
        _ if !spec.glob.0.is_empty() => ("glob", files::target(spec)),
        _ if spec.follows_files() => ("file", files::target(spec)),
        _ if let Some(address) = &spec.listen => ("http", address.clone()),
        (Some(command), _) => ("command", command.to_string()),
        (_, Some(pid)) => ("process", format!("pid {pid}")),
        _ if let Some(url) = &spec.nats => {
            ("nats", format!("{} at {url}", spec.subject.as_deref().unwrap_or_default()))
        }
        _ if let Some(end) = spec.timer => ("timer", format!("timer {end}")),
        _ if spec.only_waits_to_be_ready() => ("ready", spec.probes_target()),
        _ => ("stdin", "stdin".to_owned()),
    };
    let safe = |text: &str, max_bytes| one_line(&redactor.mask(text), max_bytes);
    let target = safe(request.target.as_ref().unwrap_or(&target), 1000);
    let first_word =
        target.split_whitespace().next().filter(|_| matches!(source, "command" | "nats"));
    let label = spec.label.as_deref().filter(|label| !label.trim().is_empty());
    JobInfo {
        id: request.job_id().unwrap_or_default(),
        owner: request.owner.clone(),
        label: safe(label.or(first_word).unwrap_or(&target), 200),
        source: source.to_owned(),
        target,
    }
}

impl Request {
    /// What would work but may not be meant. This looks at the files that there are now.
    pub fn warnings(&self) -> Vec<String> {
        let unmatched = self.unmatched_globs().into_iter().map(|pattern| {
            format!(
                "no file matches {pattern} yet; those that appear will be heard from their start"
            )
        });
        let secret_files = self.spec.secret_file.iter().chain(&self.spec.nats_creds);
        let exposed = secret_files.filter_map(|file| exposure_warning(&self.resolve(file)));
        unmatched
            .chain(http::warning(self))
            .chain(exposed)
            .chain(self.missed_line_warning())
            .collect()
    }

    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        resolve_path(self.cwd.as_deref().unwrap_or(Path::new("")), path)
    }
}

/// A path that no shell has seen, as in a profile or a tool call: `~` is the home folder, and a
/// relative one starts at `base`.
pub fn resolve_path(base: &Path, path: &Path) -> PathBuf {
    match std::env::home_dir().zip(path.strip_prefix("~").ok()) {
        Some((home, rest)) => home.join(rest),
        None => base.join(path),
    }
}
