mod conflicts;
mod findings;
mod invisible;
mod locks;
mod masking;
mod properties;
mod rules;
mod support;
