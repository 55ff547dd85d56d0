/// Declares an enum that has the same name in the database, in JSON and on the command line.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $($(#[$variant_doc])* #[serde(rename = $name)] $variant,)+
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                Self::ALL.iter().copied().find(|value| value.as_str() == text).ok_or_else(|| {
                    let known = [$($name),+].join(", ");
                    $crate::Error::Invalid(format!("`{text}` is not one of {known}"))
                })
            }
        }

        impl From<$type> for $crate::sql::Argument {
            fn from(value: $type) -> Self {
                value.as_str().into()
            }
        }

        impl $crate::row::FromColumn for $type {
            fn from_column(value: serde_json::Value) -> $crate::Result<Self> {
                $crate::row::deserialize_value(value)
            }
        }

        impl $crate::sql::Nullable for $type {
            const NULL: $crate::sql::Argument = $crate::sql::Argument::Text(None);
        }
    };
}

pub(crate) use named;
