//! A `postgres://` URL, with its password kept apart so that the rest can be shown.

use std::{env, fmt};

use percent_encoding::percent_decode_str;

use super::StoreError;

/// Displays as the URL without its password.
#[derive(Clone)]
pub struct Address {
    /// Up to the parameters.
    pub(super) base: String,
    pub(super) parameters: Vec<(String, String)>,
    pub(super) password: Option<String>,
    /// The password as the URL spells it.
    encoded_password: Option<String>,
}

impl Address {
    /// `None` for the word `files`. No error quotes the text, since any part may be the password.
    pub fn parse(text: &str) -> Result<Option<Self>, StoreError> {
        let refuse = |why: &str| Err(StoreError::Address(why.to_owned()));
        let (scheme, rest) = match text.trim().split_once("://") {
            Some((scheme @ ("postgres" | "postgresql"), rest)) => (scheme, rest),
            _ if text == "files" => return Ok(None),
            // A CI job that was not given its secret must not get a fresh budget in files.
            _ if text.is_empty() => return refuse("it is empty"),
            _ => return refuse("it is neither `files` nor a postgres:// URL"),
        };
        let (credentials, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        if credentials.contains(['@', '/', '?']) {
            return refuse("an `@`, `/` or `?` in a user name, password or parameter must be percent-encoded");
        }
        let (user, mut encoded_password) =
            credentials.split_once(':').map_or((credentials, None), |(user, password)| (user, Some(password)));
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let mut parameters = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some((name, value)) if decoded(name) == "password" => encoded_password = Some(value),
                Some((name, value)) => parameters.push((name.to_owned(), value.to_owned())),
                None => return refuse("a parameter has no `=`"),
            }
        }
        Ok(Some(Self {
            base: format!("{scheme}://{user}{}{place}", if user.is_empty() { "" } else { "@" }),
            parameters,
            password: encoded_password.map(decoded).or_else(|| env::var("PGPASSWORD").ok()),
            encoded_password: encoded_password.map(str::to_owned),
        }))
    }

    /// The spellings of the password that an agent could echo.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.password.iter().chain(&self.encoded_password).map(String::as_str)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.base)?;
        self.parameters
            .iter()
            .enumerate()
            .try_for_each(|(index, (name, value))| write!(out, "{}{name}={value}", if index == 0 { '?' } else { '&' }))
    }
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_password_is_split_off_wherever_it_stands() {
        for (url, shown, password) in [
            ("postgres://ci:s%40cret@db/reviews", "postgres://ci@db/reviews", "s@cret"),
            ("postgresql://ci:a:b@[::1]:5433/x?sslmode=disable", "postgresql://ci@[::1]:5433/x?sslmode=disable", "a:b"),
            ("postgres://db/x?user=ci&password=secret&port=1", "postgres://db/x?user=ci&port=1", "secret"),
        ] {
            let address = Address::parse(url).unwrap().unwrap();
            assert_eq!((&*address.to_string(), address.password.as_deref()), (shown, Some(password)));
        }
    }

    #[test]
    fn an_unclear_address_is_refused_without_being_quoted() {
        for url in [
            "",
            "mysql://ci:hunter2@db",
            "host=db password=hunter2",
            "postgres://ci:a@hunter2@db",
            "postgres://ci:a/hunter2@db",
            "postgres://db?password=a@hunter2",
            "postgres://db?password=a&hunter2",
        ] {
            let error = Address::parse(url).err().unwrap_or_else(|| panic!("{url} was accepted"));
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }
}
