//! The command line. This is the only module that reads the environment or prints.

mod arm;
mod audit;
mod check;
mod completions;
mod config;
mod doctor;

mod first_minute;
mod hook;
mod index;
mod install;
mod learn;
mod link;
mod mcp;
mod memory;
mod mute;
mod note;
mod output;
mod replay;
mod schema;
mod search;
mod session;
mod slash;
mod spending;
mod starter;
mod status;
mod sync;
mod timeline;
mod tips;
mod trust;
mod why;
mod wrong;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser, Subcommand};
use kibitzer_base::faults;

use self::output::{Output, Reported};
use crate::app::{App, Environment};
use crate::{backend, engine};

/// A quiet memory for coding agents: one line, only when a stored note should change the next step.
#[derive(Parser)]
#[command(name = "kibitzer", version, arg_required_else_help = true)]
#[command(after_help = "Start with `kibitzer install`, then save a note with `kibitzer note add`.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
    /// Print every tip, as one JSON array
    #[arg(long)]
    list_tips: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Connect Kibitzer to your agents
    Install(install::Args),
    /// Disconnect it again; your notes stay
    Uninstall(install::UninstallArgs),
    /// Save, list, change and try out notes
    Note(note::Args),
    /// Find notes
    Search(search::Args),
    /// Have a model write hints and triggers for notes that lack them
    Arm(arm::Args),
    /// Show, then admit, notes that came from other people
    Trust(trust::Args),
    /// Check the repository's rules, for CI
    Check(check::Args),
    /// Show what Kibitzer would have said in a past session
    Replay(replay::Args),
    /// Show what Kibitzer knows and has done
    Status,
    /// Check that everything works, and say how to fix what does not
    Doctor(doctor::Args),
    /// Explain each nudge and each silence of a session
    Why(why::Args),
    /// Show which rules your agent has broken in past sessions
    Audit(audit::Args),
    /// Call the latest nudge wrong, which silences its rule for that session
    Wrong(wrong::Args),
    /// Silence a note, for good or for a time
    Mute(mute::Args),
    /// Let a muted note speak again
    Unmute(mute::UnmuteArgs),
    /// Write a session as one HTML page
    Timeline(timeline::Args),
    /// Look at, run or reset the backend that remembers automatically
    Memory(memory::Args),
    /// Share notes through a git remote
    Sync(sync::Args),
    /// Make this checkout share the notes of another
    Link(link::Args),
    /// Find and remove turns that a provider rejected
    Session(session::Args),
    /// Bring the index up to date now
    Index,
    /// Read and change settings
    Config(config::Args),
    /// List tips, or explain one
    Tips(tips::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Print the JSON schema of a note's header, or of the settings
    Schema(schema::Args),
    /// Serve the memory tools over stdio; agents run this
    Mcp(mcp::Args),
    /// Take one event on stdin and reply on stdout; agents run this
    Hook {
        /// The agent, as `install` names it
        host: String,
    },
    #[command(hide = true)]
    Slash(slash::Args),
    #[command(hide = true)]
    Man,
    #[command(hide = true)]
    Chores,
    #[command(hide = true)]
    Confirm { session: String },
    #[command(hide = true)]
    Worker { session: String },
}

pub fn main() -> ExitCode {
    // The parser exits with 2 on wrong usage, and that status blocks the user's prompt in three
    // hosts.
    if let Some(host) = hook::invoked() {
        hook::run(&host);
        return ExitCode::SUCCESS;
    }
    let cli = Cli::parse();
    let output = Output { json: cli.json };
    match run(cli, &output) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            if !error.is::<Reported>() {
                output.error(&format!("{error:#}"));
            }
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli, output: &Output) -> Result<()> {
    let command = match cli.command {
        _ if cli.list_tips => return tips::list_all(),
        Some(Command::Completions(args)) => return completions::run(&args, Cli::command()),
        Some(Command::Schema(args)) => return schema::run(&args, output),
        Some(Command::Man) => return completions::man(Cli::command()),
        Some(command) => command,
        None => Cli::command()
            .error(clap::error::ErrorKind::MissingSubcommand, "name a command")
            .exit(),
    };
    let app = Environment::capture()?.app(None)?;
    // CI has no settings of its own, and a fault in the user's is not the repository's.
    if let Command::Check(args) = &command {
        return check::run(&app, args, output);
    }
    // An old setting is rewritten by any command, except `replay` and those with a dry run.
    let only_looks = matches!(
        command,
        Command::Replay(_) | Command::Install(_) | Command::Uninstall(_)
    );
    let app = &if only_looks {
        None
    } else {
        backend::migrate(&app)
    }
    .unwrap_or(app);
    check_config(app, &command, output)?;
    match command {
        Command::Install(args) => install::run(app, &args, output),
        Command::Uninstall(args) => install::uninstall(app, &args, output),
        Command::Note(args) => note::run(app, &args, output),
        Command::Search(args) => search::run(app, &args, output),
        Command::Arm(args) => arm::run(app, &args, output),
        Command::Trust(args) => trust::run(app, &args, output),
        Command::Replay(args) => replay::run(app, &args, output),
        Command::Status => status::run(app, output),
        Command::Doctor(args) => doctor::run(app, &args, output),
        Command::Why(args) => why::run(app, &args, output),
        Command::Audit(args) => audit::run(app, &args, output),
        Command::Wrong(args) => wrong::run(app, &args, output),
        Command::Confirm { session } => {
            faults::or_record(&app.dirs, "check", engine::confirming::run(app, &session));
            Ok(())
        }
        Command::Mute(args) => mute::run(app, &args, output),
        Command::Unmute(args) => mute::unmute(app, &args, output),
        Command::Timeline(args) => timeline::run(app, &args, output),
        Command::Memory(args) => memory::run(app, &args, output),
        Command::Sync(args) => sync::run(app, &args, output),
        Command::Link(args) => link::run(app, &args, output),
        Command::Session(args) => session::run(app, &args, output),
        Command::Slash(args) => slash::run(app, &args, output),
        Command::Index => index::run(app, output),
        Command::Config(args) => config::run(app, &args, output),
        Command::Tips(args) => tips::run(app, &args, output),
        Command::Mcp(args) => mcp::run(app, &args, output),
        Command::Chores => engine::chores::run(app),
        Command::Worker { session } => {
            faults::or_record(&app.dirs, "worker", engine::worker::run(app, &session));
            Ok(())
        }
        Command::Hook { .. }
        | Command::Check(_)
        | Command::Schema(_)
        | Command::Completions(_)
        | Command::Man => {
            bail!("`hook` must be the first argument")
        }
    }
}

/// A wrong setting stops a command, unless that command is a way to find or mend it, or an agent
/// depends on it.
fn check_config(app: &App, command: &Command, output: &Output) -> Result<()> {
    if matches!(
        command,
        Command::Doctor(_) | Command::Mcp(_) | Command::Slash(_)
    ) {
        return Ok(());
    }
    output.warn_all(&app.config.warnings);
    let goes_on = match command {
        Command::Config(args) => args.writes(),
        Command::Uninstall(_)
        | Command::Session(_)
        | Command::Chores
        | Command::Confirm { .. }
        | Command::Worker { .. } => true,
        _ => false,
    };
    if !goes_on && !app.config.errors.is_empty() {
        bail!("{}", app.config.errors.join("\n"));
    }
    output.warn_all(&app.config.errors);
    Ok(())
}
