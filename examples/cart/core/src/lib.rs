/// The price in cents after a discount in percent.
///
/// ```
/// assert_eq!(prices::discounted(1000, 25), 750);
/// ```
pub fn discounted(cents: u32, percent: u32) -> u32 {
    cents - cents * percent.min(100) / 100
}

#[test]
fn a_discount_stops_at_free() {
    assert_eq!(discounted(1000, 120), 0);
}
