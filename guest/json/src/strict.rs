//! Reads typed values, for what we stored ourselves.

use std::borrow::Cow;

use crate::Json;

/// `None` unless all of it is as expected.
pub trait FromJson: Sized {
    fn from_json(json: Json) -> Option<Self>;
}

/// Reads a struct whose keys are the names of its fields.
#[macro_export]
macro_rules! from_json {
    ($type:ident { $($field:ident),+ $(,)? }) => {
        impl $crate::FromJson for $type {
            fn from_json(json: $crate::Json) -> Option<Self> {
                let object = json.object()?;
                Some(Self { $($field: object.get(stringify!($field)).read()?),+ })
            }
        }
    };
}

macro_rules! from_literal {
    ($($type:ty),+) => {$(
        impl FromJson for $type {
            fn from_json(json: Json) -> Option<Self> {
                json.0.parse().ok()
            }
        }
    )+};
}
from_literal!(bool, u8, u16, u32, u64);

impl FromJson for f64 {
    fn from_json(json: Json) -> Option<Self> {
        serde_json::from_str(json.0).ok()
    }
}

impl FromJson for String {
    fn from_json(json: Json) -> Option<Self> {
        json.text().map(Cow::into_owned)
    }
}

impl<T: FromJson> FromJson for Option<T> {
    fn from_json(json: Json) -> Option<Self> {
        if json.is_null() { Some(None) } else { json.read().map(Some) }
    }
}

impl<T: FromJson> FromJson for Box<T> {
    fn from_json(json: Json) -> Option<Self> {
        json.read().map(Box::new)
    }
}

impl<T: FromJson> FromJson for Vec<T> {
    fn from_json(json: Json) -> Option<Self> {
        let mut all = Self::new();
        for item in json.items()? {
            all.push(item.read()?);
        }
        Some(all)
    }
}

impl<A: FromJson, B: FromJson> FromJson for (A, B) {
    fn from_json(json: Json) -> Option<Self> {
        let mut items = json.items()?;
        Some((items.next()?.read()?, items.next()?.read()?))
    }
}
