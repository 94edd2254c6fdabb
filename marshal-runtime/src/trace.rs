//! Spans for the `tracing` feature, which are nothing without it.

/// Enters a span until the result is dropped. Each field is a variable, or `name = value`.
#[cfg(feature = "tracing")]
macro_rules! span {
    ($name:literal $(, $field:ident $(= $value:expr)?)*) => {
        tracing::debug_span!(target: "marshal", $name $(, $field $(= $value)?)*).entered()
    };
}

#[cfg(not(feature = "tracing"))]
macro_rules! span {
    ($($anything:tt)*) => {
        std::marker::PhantomData::<()>
    };
}
