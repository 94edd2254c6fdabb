//! Mistakes that must not compile, with the messages they get. `TRYBUILD=overwrite` renews those.

#[test]
fn mistakes_get_messages_that_say_what_to_do() {
    trybuild::TestCases::new().compile_fail("ui/*/*.rs");
}
