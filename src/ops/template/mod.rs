//! Operations on templates: finding one, starting a project for one, and building and deploying it.

pub mod catalog;
pub mod deploy;
pub mod generate;
pub mod hosted_build;
pub mod remote;
pub mod scaffold;
pub mod sdk_project;
