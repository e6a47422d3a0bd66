//! Values on their way between JavaScript and Rust.

use bytes::Bytes;
use rquickjs::{Ctx, Exception, FromJs, IntoJs, Result, Type, TypedArray, Value};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// A string in which each lone surrogate has become U+FFFD, where a plain conversion would fail.
pub struct Text(pub String);

impl<'js> FromJs<'js> for Text {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let encoded = rquickjs::String::from_js(ctx, value)?.to_cstring()?;
        let mut text = String::with_capacity(encoded.len());
        // A lone surrogate comes as three bad bytes, of which the first is 0xED.
        for chunk in encoded.as_bytes().utf8_chunks() {
            text += chunk.valid();
            text.extend((chunk.invalid() == [0xED]).then_some(char::REPLACEMENT_CHARACTER));
        }
        Ok(Self(text))
    }
}

/// A `Uint8Array`. From JavaScript, a string will do too, as its UTF-8.
pub struct Binary(pub Bytes);

impl<'js> FromJs<'js> for Binary {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        if value.is_string() {
            return Ok(Self(Text::from_js(ctx, value)?.0.into()));
        }
        let array = TypedArray::<u8>::from_value(value)?;
        // SAFETY: the bytes are copied before any JavaScript runs again.
        Ok(Self(Bytes::copy_from_slice(unsafe { array.as_bytes() }.unwrap_or_default())))
    }
}

impl<'js> IntoJs<'js> for Binary {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        // A copy lies on the script's own heap, and so counts towards its limit.
        TypedArray::<u8>::new_copy(ctx.clone(), &self.0).map(TypedArray::into_value)
    }
}

/// Plain data, by way of serde.
pub struct Data<T>(pub T);

impl<'js, T: DeserializeOwned> FromJs<'js> for Data<T> {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        serde_json::from_value(json(&value, 0)?)
            .map(Self)
            .map_err(|error| Exception::throw_type(ctx, &error.to_string()))
    }
}

impl<'js> IntoJs<'js> for Data<Json> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self.0 {
            Json::Null => Ok(Value::new_null(ctx.clone())),
            Json::Bool(truth) => truth.into_js(ctx),
            Json::Number(number) => number.as_f64().into_js(ctx),
            Json::String(text) => text.into_js(ctx),
            Json::Array(items) => items.into_iter().map(Data).collect::<Vec<_>>().into_js(ctx),
            // Setting the fields one by one would give `__proto__` its special meaning.
            object => ctx.json_parse(object.to_string()),
        }
    }
}

/// No built-in hands over anything this deep, so it can only be a cycle in an option.
const DEEPEST: usize = 16;

fn json(value: &Value, depth: usize) -> Result<Json> {
    if depth > DEEPEST {
        return Err(Exception::throw_type(value.ctx(), "an option is nested too deeply"));
    }
    if let Some(array) = value.as_array() {
        return array.iter::<Value>().map(|item| json(&item?, depth + 1)).collect();
    }
    if let Some(object) = value.as_object() {
        let mut fields = serde_json::Map::new();
        for property in object.props::<String, Value>() {
            let (name, field) = property?;
            if !field.is_undefined() {
                fields.insert(name, json(&field, depth + 1)?);
            }
        }
        return Ok(fields.into());
    }
    Ok(match value.type_of() {
        Type::String => value.get::<Text>()?.0.into(),
        Type::Int => value.as_int().into(),
        Type::Float => value.as_float().into(),
        Type::Bool => value.as_bool().into(),
        _ => Json::Null,
    })
}

/// Throws an error with its whole chain of causes.
pub fn throw(ctx: &Ctx, error: &anyhow::Error) -> rquickjs::Error {
    Exception::throw_message(ctx, &format!("{error:#}"))
}
