//! Makes a field, a key, a flag and a model's argument from one declaration of an option.
//!
//! Clap's derive would not do: it knows a repeatable flag only by the type name `Vec`.

/// Declares [`WatchSpec`](super::WatchSpec). An option is its doc comment, a
/// `#[flag(HEADING, method = value, …)]` with methods of `clap::Arg`, and a field. If a model's
/// tool takes it, a `#[tool(TYPE, "description")]` comes before the field. Every request to a model
/// pays for that description, so it is short, or left out where the name says enough.
macro_rules! watch_options {
    ($(
        $(#[doc = $doc:literal])+
        #[flag($heading:ident $(, $method:ident = $value:expr)*)]
        $(#[tool($json_type:ident $(, $description:literal)?)])?
        pub $field:ident: $kind:ty,
    )+) => {
        /// What to listen to and what to hear. Give one source.
        ///
        /// An option that has the name of a limit overrides it, and by default follows it.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct WatchSpec {
            /// Read this process's own stdin.
            #[serde(skip)]
            pub stdin: bool,
            $(
                $(#[doc = $doc])+
                // So that a new option changes no stored spec, and an older daemon can read ours.
                #[serde(skip_serializing_if = "declare::is_default")]
                pub $field: $kind,
            )+
        }

        impl WatchSpec {
            /// Every option's key.
            fn keys() -> impl Iterator<Item = &'static str> {
                [$(stringify!($field)),+].into_iter().map(declare::key)
            }

            /// The JSON Schema of each option that a model's `watch` tool takes, by its key.
            pub fn tool_options() -> serde_json::Map<String, serde_json::Value> {
                let mut options = serde_json::Map::new();
                $($(
                    let schema = declare::tool_schema(stringify!($json_type), concat!($($description)?));
                    options.insert(declare::key(stringify!($field)).to_owned(), schema);
                )?)+
                options
            }
        }

        #[cfg(feature = "flags")]
        impl clap::Args for WatchSpec {
            fn augment_args(command: clap::Command) -> clap::Command {
                use flags::*;
                let declared = vec![$(
                    flag::<$kind>(stringify!($field), concat!($($doc),+))
                        .help_heading($heading)
                        $(.$method($value))*
                ),+];
                command.args(with_keys_as_flags(declared))
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }

        #[cfg(feature = "flags")]
        impl clap::FromArgMatches for WatchSpec {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                let mut spec = Self::default();
                spec.update_from_arg_matches(matches)?;
                Ok(spec)
            }

            fn update_from_arg_matches(
                &mut self,
                matches: &clap::ArgMatches,
            ) -> Result<(), clap::Error> {
                $(
                    if let Some(value) = flags::FlagValue::read(matches, stringify!($field)) {
                        self.$field = value;
                    }
                )+
                Ok(())
            }
        }
    };
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn key(field: &str) -> &str {
    field.trim_start_matches("r#")
}

pub(super) fn tool_schema(json_type: &str, description: &str) -> serde_json::Value {
    let mut schema = serde_json::json!({"type": json_type});
    if json_type == "array" {
        schema["items"] = serde_json::json!({"type": "string"});
    }
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    schema
}
