//! JSON with comments and trailing commas, as in a tsconfig.

use oxc::allocator::Allocator;
use oxc::ast::ast::Expression;
use oxc::parser::Parser;
use oxc::span::SourceType;
use serde_json::Value;

pub fn jsonc(text: &str) -> Option<Value> {
    let allocator = Allocator::default();
    let read = || value(&Parser::new(&allocator, text, SourceType::mjs()).parse_expression().ok()?);
    super::depth::with_room(text, read).ok()?
}

fn value(expression: &Expression) -> Option<Value> {
    Some(match expression {
        Expression::BooleanLiteral(literal) => literal.value.into(),
        Expression::NumericLiteral(literal) => literal.value.into(),
        Expression::StringLiteral(literal) => literal.value.as_str().into(),
        Expression::ArrayExpression(array) => {
            array.elements.iter().map(|element| value(element.as_expression()?)).collect::<Option<_>>()?
        }
        Expression::ObjectExpression(object) => {
            let properties = object.properties.iter().filter_map(|property| property.as_property());
            properties.map(|it| Some((it.key.static_name()?, value(&it.value)?))).collect::<Option<_>>()?
        }
        _ => Value::Null,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_commas_and_a_byte_order_mark_are_passed_over() {
        let text = "\u{feff}// a\r\n{ /* b */ \"c\": [\"//d\", true,], }\r\n";
        assert_eq!(super::jsonc(text), Some(serde_json::json!({"c": ["//d", true]})));
    }
}
