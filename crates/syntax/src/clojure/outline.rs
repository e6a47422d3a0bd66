//! What a source file is called, what it needs, and the tests that it spells out.

use super::Form;
use super::reader::read_source;
use std::collections::HashSet;

#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    pub namespace: Option<String>,
    /// The namespaces and packages of its `ns` form.
    pub requires: Vec<String>,
    /// Dotted names anywhere else, as in `(requiring-resolve 'a.b/c)`.
    pub mentions: Vec<String>,
    /// Macros may define more.
    pub tests: Vec<String>,
    /// Whether all of it could be read.
    pub whole: bool,
    /// Whether it is whole, and surely defines those tests and no others.
    pub plain: bool,
}

/// Forms that define no test, or the one that they name.
const PLAIN: [&str; 14] = [
    "ns",
    "comment",
    "declare",
    "def",
    "defmacro",
    "defmethod",
    "defmulti",
    "defn",
    "defn-",
    "defonce",
    "defprotocol",
    "defrecord",
    "deftest",
    "use-fixtures",
];

/// Of a broken file, the part before the fault counts.
pub fn outline(source: &str) -> Outline {
    let mut outline = Outline::default();
    let (forms, whole) = read_source(source);
    let is_plain = |form: &Form| {
        form.names().next().and_then(|head| head.rsplit('/').next()).is_some_and(|head| PLAIN.contains(&head))
    };
    outline.plain =
        whole && forms.iter().all(is_plain) && !source.contains(":test") && !source.contains("test-ns-hook");
    let at_top = forms.iter().filter(|form| test_name(form).is_some()).count();
    for form in forms {
        match form.items() {
            [Form::Symbol(head), Form::Symbol(name), clauses @ ..]
                if head == "ns" && outline.namespace.is_none() =>
            {
                outline.namespace = Some(name.clone());
                for clause in clauses {
                    if let [Form::Keyword(kind), specs @ ..] = clause.items()
                        && matches!(kind.as_str(), "require" | "use" | "import" | "require-macros")
                    {
                        specs.iter().for_each(|spec| required("", spec, &mut outline.requires));
                    }
                }
            }
            [Form::Symbol(head), ..] if head == "comment" => {}
            _ => search(&form, &mut outline),
        }
    }
    outline.whole = whole;
    outline.plain &=
        outline.tests.len() == at_top && outline.tests.iter().collect::<HashSet<_>>().len() == at_top;
    outline
}

fn test_name(form: &Form) -> Option<&String> {
    let [Form::Symbol(head), Form::Symbol(name), ..] = form.items() else { return None };
    matches!(head.rsplit('/').next(), Some("deftest" | "deftest-" | "defspec")).then_some(name)
}

/// A spec is `a.b`, `[a.b :as c]`, or a prefix with more specs: `[a [b :as c] d]`.
fn required(prefix: &str, spec: &Form, into: &mut Vec<String>) {
    match (spec, spec.items()) {
        (Form::Symbol(name), _) => into.push(format!("{prefix}{name}")),
        // An alias alone loads nothing.
        (_, [_, Form::Keyword(option), _]) if option == "as-alias" => {}
        (_, [name] | [name, Form::Keyword(_), ..]) => required(prefix, name, into),
        (_, [Form::Symbol(name), specs @ ..]) => {
            specs.iter().for_each(|spec| required(&format!("{prefix}{name}."), spec, into));
        }
        _ => {}
    }
}

fn search(form: &Form, outline: &mut Outline) {
    outline.tests.extend(test_name(form).cloned());
    match form {
        Form::Symbol(name) => {
            outline.mentions.extend(name.split('/').next().filter(|name| name.contains('.')).map(Into::into))
        }
        Form::Tagged(_, inner) => search(inner, outline),
        Form::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|form| search(form, outline))
        }
        _ => form.items().iter().for_each(|form| search(form, outline)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_require_is_seen() {
        let found = outline(
            r#"(ns ^{:doc "x"} shop.a-test "Text." (:require a.b [a.c :as c] [p [q :as q] r] [no.load :as-alias n]
                 #?(:cljs js.only :clj jvm.only) #?@(:clj [[s.t]])) (:import (j.k L)))
               (t/deftest ^:slow one (is (re-find #"\d\"" ((requiring-resolve 'late.ns/f) #(inc %)))))
               #_(deftest gone) (comment (deftest idle x.y/z)) (deftest two) (deftest broken"#,
        );
        assert!(
            !found.plain && outline("(ns a) (t/deftest b)").plain && !outline("(ns a) (cases 1 2)").plain
        );
        assert!(!outline("(ns a) (defmacro case [name] `(deftest ~name))").plain);
        assert_eq!(found.namespace.unwrap(), "shop.a-test");
        assert_eq!(found.requires, ["a.b", "a.c", "p.q", "p.r", "jvm.only", "s.t", "j.k.L"]);
        assert_eq!((found.mentions, found.tests), (vec!["late.ns".into()], vec!["one".into(), "two".into()]));
    }
}
