//! What is kept from agents, and what is masked in their words.

use review_budget_guest::{Secrets, withhold};

use crate::prelude::*;

#[test]
fn new_secrets_and_excluded_files_are_named_and_our_own_are_not() {
    use Withholding::*;
    let scope = Scope {
        exclude: names(&["*.snap", "/gen/*.rs", "./vendor/", "*.toml"]),
        reserved: names(&["own/archive"]),
        byproducts: names(&["reports"]),
    };
    for (path, if_added, if_changed) in [
        ("src/main.rs", Included, Included),
        ("own/archive/item.md", Silent, Silent),
        ("own/archived", Included, Included),
        ("tests/deep/a.snap", Named, Named),
        ("gen/a.rs", Named, Named),
        ("gen/deep/a.rs", Included, Included),
        ("src/gen/a.rs", Included, Included),
        ("vendor/lib/a.c", Named, Named),
        ("Cargo.toml", Named, Named),
        (".review-budget.toml", Included, Included),
        ("reports/review.md", Named, Included),
        ("app/.ENV", Named, Included),
        (".env.local", Named, Included),
        (".env-prod", Named, Included),
        (".env_prod", Named, Included),
        (".env.example", Included, Included),
        ("keys/id_rsa", Named, Included),
        (".aws/credentials", Named, Included),
        ("bin/credentials", Included, Included),
        ("scripts/credentials", Included, Included),
    ] {
        let files = [true, false].map(|added| TouchedFile { path: path.to_owned(), added });
        assert_eq!(withhold(&scope, &files), [if_added, if_changed], "{path}");
    }
}

/// In each case, what stands between « and » must be masked, and nothing else.
#[track_caller]
fn assert_masks(secrets: &Secrets, cases: &[&str]) {
    for case in cases {
        let expected: Vec<_> = case.split(['«', '»']).step_by(2).collect();
        assert_eq!(secrets.mask(&case.replace(['«', '»'], "")), expected.join("[masked]"));
    }
}

#[test]
fn credentials_are_masked_by_their_form() {
    let base64 = "QUJD".repeat(8);
    assert_masks(
        &Secrets::default(),
        &[
            "use «ghp_0123456789ab», not ghp_0123456789a or a_long_ordinary_name.",
            r#"{"text": "a\n«sk-0123456789abcdef»\" \\u001b[31m"} \"#,
            "/x?password=«letters»&token=«b»&page=c, a?secret: word, token=word",
            "password=«hunter2/x!y» next1word a=hunter2/x",
            "API_KEY => '«abc123»', TOKEN := «abc123», secret `«abc123»`, token: abc12",
            "password: letters, password: 1234567, password hunter2, password'hunter2, password, hunter2, key: abc123",
            "Bearer «abc123def», API_KEY: str = \"«abc123»\"",
            "token = other = abc123; token: str, abc123",
            "postgres://app:«S3cr%40t»@db/x, redis://:«hunter»@cache and https://host:80/a@b",
            &format!("-----BEGIN PRIVATE KEY-----«\n{base64}+/=\n»-----END PRIVATE KEY----- stays"),
            &format!(r#"PRIVATE KEY-----«\n{base64}»\" stays"#),
            &format!("PRIVATE KEY----- is followed by {}. {base64}", &base64[1..]),
        ],
    );
}

#[test]
fn the_values_of_variables_that_hold_credentials_are_masked() {
    let environment = [
        ("MY_API_KEY", "12345678"),
        ("PGPASSWORD", "/starts-as-a-path"),
        ("apikey", "one-word-name"),
        ("TOKEN_FILE", "not-a-path"),
        ("SHORT_TOKEN", "seven77"),
        ("MONKEY", "no-secret"),
        ("GIT_CONFIG_KEY_0", "core.editor"),
        ("SECRET_FILE", "/run/secrets/a"),
    ];
    let secrets = Secrets::of(environment.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
    let case =
        "x«12345678»y «/starts-as-a-path» «one-word-name» «not-a-path» seven77 no-secret core.editor /run/secrets/a";
    assert_masks(&secrets, &[case]);
}

#[test]
fn a_colour_hides_no_secret_and_other_text_keeps_its_colours() {
    for escape in ["\u{1b}", r"\u001b"] {
        let mask = |text: &str| Secrets::default().mask(&text.replace('^', escape)).replace(escape, "^");
        assert_eq!(
            mask("^[01;31m^[Kghp_^[m^[K0123456789ab, password: ^[1mhunter2 ^[1"),
            "[masked], password: [masked] ^[1"
        );
        assert_eq!(mask("^[31mred^[0m"), "^[31mred^[0m");
    }
}
