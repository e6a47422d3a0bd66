//! Puts switches into text. Hosts nest, and only the unmutated arm of each holds the inner switches, so
//! the text grows with its depth and not with the number of combinations.

use muster_model::mutation::Mutant;
use std::cmp::Reverse;
use std::ops::Range;
use tree_sitter::Node;

/// A stretch of source that one switch wraps.
#[derive(Debug)]
pub struct Host<'a> {
    pub span: Range<usize>,
    pub form: u8,
    pub mutants: Vec<&'a Mutant>,
}

impl Host<'_> {
    /// Each mutant's number, with the host's text under that mutant alone.
    pub fn arms<'s>(&'s self, source: &'s str) -> impl Iterator<Item = (u32, String)> + 's {
        self.mutants.iter().map(|mutant| (mutant.number, mutant.apply_within(source, self.span.clone())))
    }

    /// The host's text. If it is a condition that `is_plain`, it passes through a call of `function` for each
    /// mutant that fixes it, with that one's number and value.
    pub(crate) fn compared(
        &self,
        text: &str,
        function: &str,
        root: Node,
        is_plain: impl Fn(Node) -> bool,
    ) -> String {
        let node = || root.named_descendant_for_byte_range(self.span.start, self.span.end);
        let fixing =
            self.mutants.iter().filter(|it| it.mutator == "ConditionalExpression" && it.span == self.span);
        fixing.filter(|_| node().is_some_and(&is_plain)).fold(text.into(), |text, mutant| {
            format!("{function}({text}, {}, {})", mutant.number, mutant.replacement.starts_with("true"))
        })
    }
}

/// The source with each host replaced by what `switch` makes of it and of its text, in which the inner
/// hosts are already replaced. Hosts must nest or lie apart; of two with one span, the lower form is outside.
pub fn weave<'a>(
    source: &str,
    mutants: impl IntoIterator<Item = &'a Mutant>,
    mut switch: impl FnMut(&Host<'a>, String) -> String,
) -> String {
    let mut mutants: Vec<_> = mutants.into_iter().collect();
    let place = |mutant: &Mutant| (mutant.host.start, Reverse(mutant.host.end), mutant.form);
    mutants.sort_by_key(|mutant| place(mutant));
    let hosts = mutants.chunk_by(|a, b| place(a) == place(b)).map(|group| Host {
        span: group[0].host.clone(),
        form: group[0].form,
        mutants: group.to_vec(),
    });
    let (mut woven, mut copied) = (String::with_capacity(source.len() * 2), 0);
    let mut open: Vec<(Host, usize)> = Vec::new();
    for next in hosts.map(Some).chain([None]) {
        let ended =
            |(host, _): &mut (Host, usize)| next.as_ref().is_none_or(|next| next.span.end > host.span.end);
        while let Some((host, from)) = open.pop_if(ended) {
            woven.push_str(&source[copied..host.span.end]);
            copied = host.span.end;
            let inner = woven.split_off(from);
            woven.push_str(&switch(&host, inner));
        }
        let upto = next.as_ref().map_or(source.len(), |host| host.span.start);
        woven.push_str(&source[copied..upto]);
        copied = upto;
        open.extend(next.map(|host| (host, woven.len())));
    }
    woven
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_switches_go_into_the_unmutated_arm() {
        let source = "f(a+b, c)";
        let edits = [(2..5, 3..4, "-"), (0..9, 0..1, "g"), (7..8, 7..8, "d"), (2..5, 3..4, "*")];
        let mutants: Vec<_> = (edits.into_iter().zip(0..))
            .map(|((host, span, text), number)| Mutant {
                number,
                host,
                span,
                replacement: text.into(),
                ..Mutant::default()
            })
            .collect();
        let woven = weave(source, &mutants, |host, inner| {
            let arms: String = host.arms(source).map(|(number, text)| format!("{number}:{text}|")).collect();
            format!("[{arms}{inner}]")
        });
        assert_eq!(woven, "[1:g(a+b, c)|f([0:a-b|3:a*b|a+b], [2:d|c])]");
    }
}
