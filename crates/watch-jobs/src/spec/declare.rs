//! Makes a field, a key, a schema entry and a flag from one declaration of an option.
//!
//! Clap's derive would not do: it knows a repeatable flag only by the type name `Vec`.

/// Declares [`WatchSpec`](super::WatchSpec). An option is its doc comment, a
/// `#[flag(HEADING, method = value, …)]` with methods of `clap::Arg`, and a field.
macro_rules! watch_options {
    ($(
        $(#[doc = $doc:literal])+
        #[flag($heading:ident $(, $method:ident = $value:expr)*)]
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
