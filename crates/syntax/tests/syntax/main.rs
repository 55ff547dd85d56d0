mod built_in_rules;
mod errors;
mod outline;
mod properties;
mod references;
mod team_rules;
