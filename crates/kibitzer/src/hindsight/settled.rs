//! Whether the settings are the user's own. A default that stands in for a wrong or hidden value
//! could name another server or bank than the user meant, or capture what they had turned off.

use anyhow::{Result, bail};
use kibitzer_base::{Config, config};

use crate::app::App;

/// Nothing may be captured or sent unless this passes.
pub fn check(app: &App) -> Result<()> {
    const HELD: &str = "nothing is captured for Hindsight or sent to it";
    if let Some(error) = app.config.errors.first() {
        bail!("{HELD} while a setting is wrong: {error}");
    }
    for (variable, dotenv) in app
        .variables
        .ignored
        .iter()
        .filter(|(name, _)| name.starts_with("HINDSIGHT_"))
    {
        let Some(key) = config::all_keys().find(|key| key.variable == Some(variable)) else {
            continue;
        };
        // Loaded outside the repository, whose own file settles nothing.
        let own = Config::load(&app.dirs, &app.dirs.data, &app.variables);
        if !own.is_set(key.name) {
            bail!(
                "{HELD} while {} hides {variable}; take it out of that file, or run `kibitzer config set {} VALUE`",
                dotenv.display(),
                key.name
            );
        }
    }
    Ok(())
}
