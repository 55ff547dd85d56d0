//! Connects working types to the definitions of their stored formats.

/// For each `Type => Format`, implements `Serialize` and `Deserialize` for `Type` by delegating to
/// `Format`, a `#[serde(remote = "Type")]` definition. Renaming or adding a field or variant of
/// `Type` then fails to compile until `Format` has it too.
#[macro_export]
macro_rules! implement_serde {
    ($($working:ty => $format:ty),+ $(,)?) => {$(
        impl ::serde::Serialize for $working {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$format>::serialize(self, serializer)
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $working {
            fn deserialize<D: ::serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                <$format>::deserialize(source)
            }
        }
    )+};
}
