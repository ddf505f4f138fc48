//! `kibitzer completions`, and the man page.

use std::io;
use std::io::Write;

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, command: Command) -> Result<()> {
    let mut command = without_hidden(&command).version(env!("CARGO_PKG_VERSION"));
    // The generator panics on a closed pipe, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "kibitzer", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// The generators offer hidden commands too, and a command cannot be taken out, so the tree is
/// built again.
fn without_hidden(command: &Command) -> Command {
    let name: &'static str = command.get_name().to_owned().leak();
    Command::new(name)
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().cloned())
        .groups(command.get_groups().cloned())
        .subcommands(
            command
                .get_subcommands()
                .filter(|each| !each.is_hide_set())
                .map(without_hidden),
        )
}

/// One page for the whole program, with a section for each command.
pub fn man(command: Command) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    describe_subcommands(&command, &mut page)?;
    Ok(io::stdout().write_all(&page)?)
}

fn describe_subcommands(parent: &Command, page: &mut Vec<u8>) -> Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let brief = command.clone().mut_args(|arg| {
            let is_everywhere = arg.is_global_set() || arg.get_id() == "help";
            if is_everywhere { arg.hide(true) } else { arg }
        });
        let (man, mut body) = (Man::new(brief), Vec::new());
        man.render_synopsis_section(&mut body)?;
        man.render_description_section(&mut body)?;
        man.render_options_section(&mut body)?;
        writeln!(
            page,
            ".SH \"{}\"",
            command.get_bin_name().unwrap_or_default().to_uppercase()
        )?;
        for line in String::from_utf8(body)?.lines() {
            writeln!(
                page,
                "{}",
                if line.starts_with(".SH") { ".PP" } else { line }
            )?;
        }
        describe_subcommands(command, page)?;
    }
    Ok(())
}
