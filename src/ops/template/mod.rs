//! The operations of the `abx template` commands. A template is the image and settings from which a
//! sandbox starts. These modules find templates, create projects for them, and build, deploy and
//! manage them.

pub mod catalog;
pub mod deploy;
pub mod generate;
pub mod hosted_build;
pub mod remote;
pub mod scaffold;
pub mod sdk_project;
