//! The rules by which a secret is known, each with an example that a test runs.

use strum::{EnumIter, IntoStaticStr};

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    PrivateBlock,
    PemBlock,
    KubernetesSecret,
    VendorToken,
    WebToken,
    PasswordHash,
    RandomWord,
    UrlPassword,
    UrlToken,
    ConnectionString,
    PasswordFile,
    Authorization,
    Cookie,
    Assignment,
    NameAndValue,
    Directive,
    Sql,
    Sentence,
    NearName,
    LoginCall,
    Argument,
    PipedPassword,
}

impl Rule {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A noun phrase for messages.
    pub fn what(self) -> &'static str {
        self.row().0
    }

    /// A text in which the rule finds what stands between `«` and `»`.
    pub fn example(self) -> &'static str {
        self.row().1
    }

    fn row(self) -> (&'static str, &'static str) {
        match self {
            Self::PrivateBlock => ("a <private> block", "«<private>my salary</private>»"),
            Self::PemBlock => (
                "a PEM block",
                "«-----BEGIN KEY-----\nFAKE\n-----END KEY-----»",
            ),
            Self::KubernetesSecret => (
                "the data of a Kubernetes Secret",
                "kind: Secret\ndata:\n  dsn: «ZmFrZTpmYWtl»",
            ),
            Self::VendorToken => ("a vendor's token", "«sk-fake0fake1fake2fake3fake4»"),
            Self::WebToken => ("a JSON web token", "«eyJmYWtlIjoxfQ.eyJmYWtlIjoyfQ.ZmFrZQ»"),
            Self::PasswordHash => ("a password's hash", "bob:«$2b$12$fake0fake1fake2fake3»"),
            Self::RandomWord => ("a random string", "try «f4Ke9fAk3eF7aKe2FaK8e»"),
            Self::UrlPassword => ("a password in a URL", "postgres://app:«fake4pw»@db/shop"),
            Self::UrlToken => (
                "a token in a URL",
                "https://«fake0fake1fake2fake3fake4»@example.com/shop.git",
            ),
            Self::ConnectionString => (
                "a password in a connection string",
                "app:«fake4pw»@tcp(db:3306)/shop",
            ),
            Self::PasswordFile => ("a line of a password file", "db:5432:shop:app:«fake4pw»"),
            Self::Authorization => ("a bearer token", "Authorization: Basic «ZmFrZTpmYWtlMQ==»"),
            Self::Cookie => ("a cookie", "Cookie: lang=en; sid=«fake0fake1fake2fake3»"),
            Self::Assignment => ("a password or key", "DB_PASSWORD=«fake4pw»"),
            Self::NameAndValue => (
                "a password or key",
                "- name: DB_PASSWORD\n  value: «fake4pw»",
            ),
            Self::Directive => ("a password or key", "ENV DB_PASSWORD «fake4pw»"),
            Self::Sql => (
                "a password in SQL",
                "CREATE USER a IDENTIFIED BY '«fake4pw»'",
            ),
            Self::Sentence => ("a password or key", "the staging password is «fake4pw9»."),
            Self::NearName => ("a password or key", "| password | «f4ke9pw2x» |"),
            Self::LoginCall => ("a password in a call", "smtp.login('bob', '«fake4pw»')"),
            Self::Argument => ("a password in a command", "mysql -u root -p«fake4pw» shop"),
            Self::PipedPassword => (
                "a password in a command",
                "echo «fake4pw» | docker login --password-stdin",
            ),
        }
    }
}
