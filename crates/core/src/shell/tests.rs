use super::*;

fn run(line: &str) -> Vec<String> {
    let real = commands(line).into_iter().filter(|each| !each.is_wrapper);
    real.map(|each| each.words.join(" ")).collect()
}

#[test]
fn every_way_to_start_a_command_is_opened_up() {
    for line in [
        "a && rm x",
        "a | rm x",
        "(a; rm x)",
        "b=$(rm x)",
        "a \"`rm x`\"",
        "for i in 1; do rm x; done",
        "if a; then rm x; fi",
        "rm \\\n x",
        "A=1 rm x",
        "sudo -u app env B=2 timeout -s 9 5 rm x",
        "bash -lc 'a; rm x'",
        "eval \"rm x\"",
        "sh <<EOF\nrm x\nEOF",
        "cat <<EOF | bash\nrm x\nEOF",
        "echo 'rm x' | sh",
        "cat > f <<EOF && rm x\ntext\nEOF",
        "find . -exec rm x \\;",
        "npx -y rm@2 x",
        "uv run --with a python3 -m rm x",
        "pnpm --filter web exec rm x",
        "rm 2>/dev/null x",
        "cat <<EOF\n$(rm x)\nEOF",
        "a ((( ; rm x",
        "echo \"open; rm x",
    ] {
        assert!(
            run(line).contains(&"rm x".into()),
            "{line}: {:?}",
            run(line)
        );
    }
}

#[test]
fn prose_comments_and_documents_are_data() {
    for line in [
        "echo 'a; rm x'",
        "a # ; rm x",
        "cat <<'EOF'\n$(rm x)\nrm x\nEOF",
        "command -v rm x",
    ] {
        assert!(!run(line).contains(&"rm x".into()), "{line}");
    }
}

#[test]
fn a_substituted_document_is_its_arguments_value() {
    let line = "git commit -m \"$(cat <<'EOF'\nIt's \"done\" (at last)\nEOF\n)\"";
    assert_eq!(
        commands(line).pop().unwrap().words[3],
        "It's \"done\" (at last)"
    );
}

#[test]
fn cd_lasts_until_its_subshell_ends() {
    let folders: Vec<String> = commands("cd a; (cd b/c && x); cd ../d; y")
        .into_iter()
        .map(|it| it.folder)
        .collect();
    assert_eq!(folders, ["", "a", "a/b/c", "a", "d"]);
}

#[test]
fn options_move_behind_the_subcommand() {
    for (line, form) in [
        ("/usr/bin/git -C x push -f", "git push -f -C x"),
        ("docker compose -f a.yml up", "docker compose up -f a.yml"),
        ("tool --env prod deploy", "tool deploy --env prod"),
        ("git commit -m 'git push'", "git commit -m \"\""),
    ] {
        assert!(commands(line)[0].forms().contains(&form.into()), "{line}");
    }
}

#[test]
fn files_are_changed_read_and_searched() {
    let make = |path: &str, text: Option<&str>| Access::Make {
        path: path.into(),
        text: text.map(str::to_owned),
    };
    let write = |path: &str| Access::Write {
        path: path.into(),
        text: None,
    };
    for (line, expected) in [
        ("cat <<EOF > a\nx\nEOF", vec![make("a", Some("x\n"))]),
        (
            "echo x | sudo tee -a a >/dev/null 2>&1",
            vec![make("a", Some("x"))],
        ),
        ("sed -i '' 's/a/b/' a", vec![write("a")]),
        ("perl -pi -e 's/a/b/' a", vec![write("a")]),
        ("mv a b/", vec![make("b//a", None), write("a")]),
        (
            "head -n 5 a; sed -n 1p b",
            vec![Access::Read("a".into()), Access::Read("b".into())],
        ),
        (
            "rg -g '*.rs' -n needle src",
            vec![Access::Search("needle".into())],
        ),
    ] {
        assert_eq!(
            commands(line)
                .iter()
                .flat_map(Command::accesses)
                .collect::<Vec<_>>(),
            expected,
            "{line}"
        );
    }
}

#[test]
fn a_huge_or_deep_line_still_gives_its_last_command() {
    for start in [
        "a b;".repeat(250_000),
        "$(".repeat(1000) + &")".repeat(1000),
        "(".repeat(1000),
        "sudo ".repeat(1000),
        "eval ".repeat(1000),
    ] {
        assert!(run(&format!("{start}\nrm x")).contains(&"rm x".into()));
    }
}

#[test]
fn a_quoted_word_reads_back() {
    for word in ["a.md#rule", "#a", "it's $x", "a\\\"b"] {
        assert_eq!(commands(&format!("a {}", quote(word)))[0].words[1], word);
    }
}

#[test]
fn a_pipeline_has_its_redirections() {
    let line = "a 'x;y' 2>&1 | b && c <<'E'\none; two\nE\nf <<< g";
    let mut texts: Vec<&str> = commands(line)
        .into_iter()
        .map(|it| &line[it.pipeline])
        .collect();
    texts.dedup();
    assert_eq!(
        texts,
        ["a 'x;y' 2>&1 | b", "c <<'E'\none; two\nE", "f <<< g"]
    );
}
