//! Component values in the suite's JSON form, which the suite's README describes.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use wasmtime::component::{Type, Val};
use wasmtime::error::Context;
use wasmtime::{Result, bail};

const LITERAL_BYTES_MAX: usize = 200;

pub fn text(json: &Value) -> Result<&str> {
    json.as_str().with_context(|| format!("{json} is not a string"))
}

pub fn items(json: &Value) -> Result<&Vec<Value>> {
    json.as_array().with_context(|| format!("{json} is not an array"))
}

pub fn from_json(ty: &Type, json: &Value) -> Result<Val> {
    let boxed = |ty: Type, json| from_json(&ty, json).map(Box::new);
    Ok(match ty {
        Type::Bool => Val::Bool(serde_json::from_value(json.clone())?),
        Type::U8 => Val::U8(serde_json::from_value(json.clone())?),
        Type::U32 => Val::U32(serde_json::from_value(json.clone())?),
        Type::U64 => Val::U64(serde_json::from_value(json.clone())?),
        Type::S32 => Val::S32(serde_json::from_value(json.clone())?),
        Type::Float64 => Val::Float64(serde_json::from_value(json.clone())?),
        Type::String => Val::String(text(json)?.into()),
        Type::Enum(_) => Val::Enum(text(json)?.into()),
        Type::Option(_) if json.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(Some(boxed(option.ty(), json)?)),
        Type::List(list) if list.ty() == Type::U8 => Val::List(text(&json["utf8"])?.bytes().map(Val::U8).collect()),
        Type::List(list) => {
            Val::List(items(json)?.iter().map(|item| from_json(&list.ty(), item)).collect::<Result<_>>()?)
        }
        Type::Tuple(tuple) => {
            Val::Tuple(tuple.types().zip(items(json)?).map(|(ty, item)| from_json(&ty, item)).collect::<Result<_>>()?)
        }
        Type::Record(record) => {
            let fields = record.fields().map(|field| Ok((field.name.into(), from_json(&field.ty, &json[field.name])?)));
            Val::Record(fields.collect::<Result<_>>()?)
        }
        Type::Variant(variant) => {
            let case = variant.cases().find(|case| json["tag"] == case.name);
            let case = case.with_context(|| format!("{json} is no case of its variant"))?;
            Val::Variant(case.name.into(), case.ty.map(|ty| boxed(ty, &json["val"])).transpose()?)
        }
        _ => bail!("the suite has no form for {ty:?}"),
    })
}

pub fn to_json(value: &Val) -> Result<Value> {
    let tagged = |tag: &str, value| Ok::<_, wasmtime::Error>(object([("tag", tag.into()), ("val", payload(value)?)]));
    Ok(match value {
        Val::Bool(value) => json!(value),
        Val::U8(number) => json!(number),
        Val::U32(number) => json!(number),
        Val::U64(number) => json!(number),
        Val::S32(number) => json!(number),
        // `serde_json` tells 0 from 0.0, and JSON does not.
        Val::Float64(number) => number.to_string().parse()?,
        Val::String(text) if text.len() > LITERAL_BYTES_MAX => json!(format!("sha256:{:.16x}", Sha256::digest(text))),
        Val::String(text) | Val::Enum(text) => json!(text),
        Val::Option(value) => payload(value)?,
        // A value does not carry its type, so this needs a byte to go by. No answer has an empty `list<u8>`.
        Val::List(items) if matches!(items.first(), Some(Val::U8(_))) => {
            let bytes = items.iter().filter_map(|item| if let Val::U8(byte) = item { Some(*byte) } else { None });
            json!({"utf8": to_json(&Val::String(String::from_utf8(bytes.collect())?))?})
        }
        Val::List(items) | Val::Tuple(items) => items.iter().map(to_json).collect::<Result<_>>()?,
        Val::Record(fields) => {
            object(fields.iter().map(|(name, value)| Ok((name.as_str(), to_json(value)?))).collect::<Result<Vec<_>>>()?)
        }
        Val::Variant(tag, value) => tagged(tag, value)?,
        Val::Result(Ok(value)) => tagged("ok", value)?,
        Val::Result(Err(error)) => tagged("err", error)?,
        _ => bail!("the suite has no form for {value:?}"),
    })
}

pub fn payload(value: &Option<Box<Val>>) -> Result<Value> {
    value.as_deref().map_or(Ok(Value::Null), to_json)
}

fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| (name.to_owned(), value)).collect::<Map<_, _>>().into()
}
