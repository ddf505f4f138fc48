use proptest::prelude::*;
use strum::IntoEnumIterator;

use super::*;

/// Made up here, and put together at run time so that secret scanners leave this file alone.
const RANDOM: &str = "q7Zk2Lm9Xc4Vb8Nn1Rt6Yp3Wd5Hs0Jf7Ga2Ue9Ti";

fn clean(text: &str) -> String {
    Redacted::new(text).into()
}

#[test]
fn each_rule_finds_its_example() {
    for rule in Rule::iter() {
        let (before, rest) = rule.example().split_once('«').unwrap();
        let (secret, after) = rest.split_once('»').unwrap();
        let found: Vec<_> = suspects(&[before, secret, after].concat())
            .map(|found| (found.rule, found.span))
            .collect();
        assert_eq!(found, [(rule, before.len()..before.len() + secret.len())]);
    }
}

/// Everyday places of a password, which stands at `§`.
const PLACES: &[&str] = &[
    "mysqldump -h db -u root -p§ shop > shop.sql",
    "docker exec -it db mysql -uroot -p'§' -e 'select 1'",
    "ssh db \"mysql -u root -p§ shop\"",
    "Run `mongosh -u mongo -p § --quiet` first.",
    "cd app && podman login -u bob \\\n  -p \"§\" example.com",
    "printf '%s' '§' | helm registry login --password-stdin example.com",
    "docker login --password-stdin <<< §",
    "echo § | sudo -S make install",
    "sshpass -p § ssh -p 2222 host",
    "redis-cli -h cache -a § ping",
    "curl -fsSu admin:§ example.com",
    "curl --cookie 'theme=dark; sid=§' example.com",
    "openssl pkcs12 -in a.p12 -passin pass:§",
    "htpasswd -b users bob §",
    "smbclient //host/share -U bob%§",
    "aws configure set aws_secret_access_key §",
    "npm config set //example.com/:_authToken §",
    "ALTER ROLE app WITH ENCRYPTED PASSWORD '§';",
    "create user a identified with caching_sha2_password by '§';",
    "Set-Cookie: id=§; Path=/account/settings; HttpOnly",
    "{\"Authorization\": \"§\"}",
    "machine example.com\n  login bob\n  password §\n",
    "requirepass §",
    "*:*:*:app:§\n",
    "{\"name\": \"API_TOKEN\", \"value\": \"§\"}",
    "<add key=\"SmtpPassword\" value=\"§\" />",
    "props.put(\"db.password\", \"§\");",
    "auth: { user: 'a', pass: '§' }",
    "requests.get(url, auth=('bob', '§'))",
    "password: |\n  §\n",
    "PASSWORD=${DB_PASSWORD:-§}",
    "jdbc:oracle:thin:app/§@db:1521/shop",
    "https://example.com/a?sv=1&sig=§&se=2",
    "The password for the staging database is `§`.",
];

#[test]
fn a_password_goes_from_its_everyday_places_and_a_note_is_refused_for_it() {
    let wrong = |place: &&&str| {
        // Too short for its shape alone to give it away, unless the place takes only long ones.
        let secret = &RANDOM[..if place.contains("sig=") { 24 } else { 18 }];
        let (text, masked) = (place.replace('§', secret), place.replace('§', MASK));
        clean(&text) != masked || Redacted::carefully(&text).as_str() != masked
    };
    assert_eq!(PLACES.iter().filter(wrong).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn a_variable_in_those_places_stays() {
    for place in PLACES {
        let text = place.replace('§', "$db_pw");
        assert_eq!(clean(&text), text);
    }
}

#[test]
fn a_plain_word_is_hidden_where_only_a_password_can_stand() {
    for place in [
        "mysql -u root -p§",
        "  password: §\n",
        "[client]\npassword = §\n",
        "login --password § now",
        "ENV DB_PASSWORD §",
        "machine a login bob password §",
        "CREATE USER a PASSWORD '§'",
    ] {
        for word in ["Swordfish", "root", "kQwZrTpLmXa"] {
            assert_eq!(clean(&place.replace('§', word)), place.replace('§', MASK));
        }
    }
}

#[test]
fn a_password_that_a_person_chose_is_hidden_soon_after_its_name_in_any_language() {
    for place in [
        "Das Kennwort des Servers lautet §, danke",
        "la contraseña es § y el usuario es root",
        "数据库密码是§，谢谢",
        "Пароль от базы § не подходит",
        "sign in as ann@example.com / § first",
        "page.getByLabel('Password').fill('§');",
        "CREATE LOGIN a WITH PASSWORD = N'§';",
    ] {
        for word in ["Winterberg42", "Lisbon#2031", "harbour@77", "k9$Tq!4wLz"] {
            assert_eq!(clean(&place.replace('§', word)), place.replace('§', MASK));
        }
    }
    let hex = "3f786850e387550fdab836ed7e6dc881";
    assert!(!clean(&format!("a new API key, then: {hex}")).contains(hex));
    let dashed = format!("{}-{}", &RANDOM[..17], &RANDOM[17..34]);
    assert_eq!(
        clean(&format!("Bot(\"1:{dashed}\")")),
        format!("Bot(\"1:{MASK}\")")
    );
}

#[test]
fn a_key_with_slashes_is_judged_whole() {
    let key = "aws_secret_access_key = 4817/tQMnbVe52HofeLudraS/ko3BRTuDKme/cXA";
    assert!(secrets(key).next().is_some());
    let path = "secret_key = Deploy/Production/Region2/Database";
    assert!(secrets(path).next().is_none());
}

#[test]
fn labels_names_references_and_patterns_are_not_sure() {
    let texts = [
        r#""reset_password": "Reset your password""#,
        r#"{"password": "Passwort"}"#,
        r#"{"password": "too_short"}"#,
        "shadow_pass = 'depth'",
        "existingSecret: \"postgres-auth-v2\"",
        "API_TOKEN=vault:kv/ci#token DB_PASSWORD=op://ci/db/password",
        "SECRET=projects/4815162342/secrets/db/versions/3",
        "Spacing token: space-inline-200",
        "unexpected token: 0xdeadbeef01",
        "command: 'PASSWORD=\\S+ TOKEN=[A-Z0-9]{8} SECRET=.*deploy'",
        "AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE",
        "The password is hashed with argon2id, and the token is base64url.",
        "The password is `required` there. The cache key is sha256sum.",
        "mysql -p asks for it, and docker login -p warns of it.",
        "docker run -p 8080:80 -u 1000:1000 app && mkdir -p build2024",
        "Each user is identified by 'email'.",
        "src/a.rs:1204:17:warning:unused",
        "fields = ('password', 'email')",
    ];
    let sure = |text: &&str| secrets(text).next().is_some();
    assert_eq!(texts.into_iter().filter(sure).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_long_secret_goes_whole() {
    let long = RANDOM.repeat(40);
    for place in [
        "key ghp_§ a",
        "?token=§&a=1",
        "Bearer §\n",
        "x eyJhIjoxfQ.§.abc y",
    ] {
        let left = clean(&place.replace('§', &long));
        assert!(
            left.len() < 30 && left.ends_with(&place[place.len() - 1..]),
            "{left}"
        );
    }
}

#[test]
fn vendor_tokens_go_wherever_they_stand() {
    for prefix in [
        "sk-ant-api03-",
        "sk-",
        "ghp_",
        "github_pat_",
        "xoxb-",
        "AKIA",
        "AIza",
        "npm_",
        "ya29.",
        "hf_",
    ] {
        for (before, after) in [
            ("", ""),
            ("use ", "."),
            ("\"a\\n", "\""),
            ("鍵は", "です"),
            ("key-", " b"),
        ] {
            assert_eq!(
                clean(&format!("{before}{prefix}{RANDOM}{after}")),
                format!("{before}{MASK}{after}")
            );
        }
    }
}

#[test]
fn named_secrets_lose_their_value_and_keep_their_name() {
    let cases = [
        ("export DB_PASSWORD=@ && run", "hunter"),
        ("AWS_SECRET_ACCESS_KEY=@", "ab/cd+EF12"),
        ("{\"apiKey\": \"@\", \"n\": 1}", "abc123def"),
        ("{\\\"client_secret\\\":\\\"@\\\"}", "abc123def"),
        ("password: '@'", "two words"),
        ("password = \"@\"", "a\\\"b c"),
        ("  password: @\n", "s3cret!"),
        ("config['token'] = '@'", "abc123def"),
        ("https://x.test/?access_token=@&page=2", "abc123def"),
        ("login --password @ --quiet", "hunter2"),
        ("postgres://app:@\u{40}db/main", "p4ss"),
        ("-H 'Authorization: Bearer @'", "abc.123.def"),
        ("Authorization: Basic @", "dXNlcjpwYXNz0A=="),
        (
            "cookie @;",
            "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        ),
        ("DB_PASSWORD=@; run", "p;ss,w0(rd99"),
        ("password: @\n", "Abc(12345xyz"),
        (
            "aws_secret_access_key = @",
            "/JalrXUtn/K7MDENG/bPxRfiCYq7Zk2Lm9",
        ),
        ("PAYMENTS_KEY='@'", "3f786850e387550fdab836ed"),
        ("postgres://u:@\u{40}h/db", "ab/cd9X"),
        ("curl -s -u admin:@ x.test", "hunter2"),
        ("const apiKey: string = \"@\";", "abc123def"),
        ("GITHUB_TOKEN_CI=@", "q7Zk2Lm9Xc4Vb8Nn1Rt6Yp3W"),
        ("Server=db;Pwd=@;Pooling=true", "hunter2"),
        ("**Password:** `@` for now", "Tr0ub4dor3"),
        ("  POSTGRES_PASSWORD: @\n", "swordfish"),
        ("<password>@</password>", "hunter2"),
        (
            "git clone https://@\u{40}x.test/r",
            "3f786850e387550fdab836ed7e6dc881",
        ),
        ("DB_PASSWORD_PROD=@", "Tr0ub4dor3"),
        ("Cookie: session=@;", "q7Zk2Lm9Xc4Vb8Nn1Rt6Yp3W"),
        ("a @ b", "<private>my\nsalary</PRIVATE>"),
        ("a @", "<private>never closed"),
        (
            "key:\n@\nnext",
            "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nAAAA\n-----END RSA PRIVATE KEY-----",
        ),
        (
            "@",
            "-----BEGIN PRIVATE KEY-----\nMIIEowIBAAKCAQEAu1SU1L\ncut off",
        ),
    ];
    for (frame, secret) in cases {
        assert_eq!(
            clean(&frame.replacen('@', secret, 1)),
            frame.replacen('@', MASK, 1)
        );
    }
}

#[test]
fn code_and_prose_are_left_alone() {
    for text in [
        "token: string",
        "pip install sk-learn sk-learn-extra-estimators-for-everyone",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "apiKey: process.env.X",
        "api_key = os.environ[\"KEY2\"]",
        "max_tokens: 4096, token_count=123456789",
        "password: Option<String>,",
        "connect(password=password, token=self.token)",
        "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }} API_KEY=$API_KEY TOKEN=<yours>",
        "if token == other_token1 { Token::Number42 }",
        "let secret = load_secret(1);",
        "a bearer token is sent; Authorization: Bearer $TOKEN",
        "https://example.test:8080/a@b postgres://app:${PASSWORD}@db",
        "files that start with -----BEGIN PRIVATE KEY----- are keys",
        "docker run -u 1000:1000 -e SORT_KEY=created_at -e DB_PASSWORD=/run/secrets/db2 app",
        "TOKEN=read_token() password = argon2(\n",
        "password: Secret<u8>",
        "http://localhost:$PORT/@vite/client",
        "token: Uint8Array, apiKey: config.s3.apiKey, secret = self.oauth2_secret, password = sha256_hash",
        "{credentials: 'same-origin'} \"jsonwebtoken\": \"^9.0.2\" Unexpected token: \"export\"",
        "MAX_TOKEN=4096 first_pass = 1000 USE_AUTH=enabled PASS: TestLogin2",
        "GOOGLE_APPLICATION_CREDENTIALS=./key.json private_key = \"~/.ssh/id_rsa\"",
        "Access token: 15-minute lifetime. The --password command-line flag. Reset password: https://x.test/reset",
        "password: 密码必须至少包含八个字符",
        "OPENAI_API_KEY=\"sk-...\" GITHUB_TOKEN=ghp_xxxx postgres://user:password@localhost/db",
        "cache_key = 3f786850e387550fdab836ed7e6dc881de23001b",
        "Use `<private>` tags",
        "proxy_pass: backend01 private_key: certs/server.pem postgres://postgres:postgres@localhost/db",
        "Bearer token-based-authentication DB_PASSWORD_FILE=/run/secret1",
        "npm_config_ignore_scripts_for_all_packages",
        "PWD=/home/someone primary_key=user_id_2024",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn a_secret_across_a_cut_leaves_no_start_behind() {
    assert_eq!(
        Redacted::head(&format!("see ghp_{RANDOM} here"), 14).as_str(),
        format!("see {MASK}")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_text_is_scanned_and_a_planted_token_never_survives(
        pieces in prop::collection::vec(
            "token|password|Bearer|Authorization|[:=]|://|@|\\\\|[\"']| |\n|é|鍵|sk-|eyJ|\\.|<private>|-----BEGIN|-----|--|mysql |curl |echo | -p| -u |\\||sudo -S|`|Cookie|data:|kind: Secret|value| is |\\(|,|5432|\\$|[a-z0-9]{1,9}", 0..24),
        limit in 0usize..200,
    ) {
        let text = format!("ghp_{RANDOM} {} ghp_{RANDOM}", pieces.concat());
        prop_assert!(!clean(&text).contains(RANDOM));
        prop_assert!(!Redacted::carefully(&text).as_str().contains(RANDOM));
        prop_assert!(!Redacted::head(&text, limit).as_str().contains(&RANDOM[..8]));
    }
}
