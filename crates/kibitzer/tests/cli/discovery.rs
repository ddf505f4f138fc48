//! Notes are found wherever other tools keep them, and by whatever they say of themselves.

use serde_json::json;

use crate::common::{Home, note_on, write};

fn trusted_paths(home: &Home) -> Vec<String> {
    home.run(&["trust"]);
    let mut paths = home.paths();
    paths.sort();
    paths
}

#[test]
fn decision_records_are_found_in_their_usual_folders_and_where_adr_tools_says() {
    let home = Home::new();
    write(&home.cwd.join(".adr-dir"), "./design/log/\n");
    for file in [
        "doc/adr/a.md",
        "docs/architecture/decisions/b.md",
        "design/log/c.md",
        "docs/d.md",
    ] {
        write(&home.cwd.join(file), format!("# {file}"));
    }
    assert_eq!(trusted_paths(&home), ["a.md", "b.md", "c.md"]);
}

#[test]
fn claude_codes_moved_memory_is_found_and_needs_trust_if_the_checkout_moved_it() {
    let home = Home::new();
    for (settings, name) in [
        (home.home.join(".claude/settings.json"), "mine"),
        (home.cwd.join(".claude/settings.local.json"), "theirs"),
    ] {
        let folder = format!("~/{name}");
        write(
            &settings,
            json!({"autoMemoryDirectory": folder}).to_string(),
        );
        write(&home.home.join(format!("{name}/{name}.md")), name);
    }
    assert_eq!(home.paths(), ["mine.md"]);
    assert_eq!(trusted_paths(&home), ["mine.md", "theirs.md"]);
}

#[test]
fn search_sees_tags_and_other_properties() {
    let home = Home::new();
    home.add(
        "a.md",
        "---\ntags: [kafka]\nowner: {team: ledger}\n---\nIt stalled.",
    );
    home.add("b.md", "The canteen closes at two.");
    for word in ["kafka", "ledger"] {
        assert_eq!(home.json(&["search", word])[0]["path"], "a.md");
    }
}

#[test]
fn a_checkout_whose_git_is_a_file_shares_notes_with_its_worktrees() {
    for (is_bare, saved_at_top) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut home = Home::new();
        let (origin, top) = (home.cwd.display().to_string(), home.home.join("top"));
        if is_bare {
            home.git(&home.home, &["clone", "-q", "--bare", &origin, "top/.bare"]);
            write(&top.join(".git"), "gitdir: ./.bare\n");
        } else {
            home.git(
                &home.home,
                &["clone", "-q", "--separate-git-dir=store", &origin, "top"],
            );
        }
        home.git(&top, &["worktree", "add", "-q", "../tree"]);
        let mut folders = [top, home.home.join("tree")];
        folders.rotate_left(usize::from(saved_at_top));
        home.cwd = folders[1].clone();
        home.add("a.md", &note_on("alpha"));
        home.cwd = folders[0].clone();
        assert_eq!(home.paths(), ["a.md"], "{is_bare} {saved_at_top}");
    }
}
