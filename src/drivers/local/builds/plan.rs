//! Works out what each step of a build has to do. A [`Plan`] carries the user, the working directory
//! and the variables from step to step, and turns a step into an [`Action`] for a sandbox, or into
//! none if it changes no file. It touches neither the disk nor a sandbox.
//!
//! A build follows E2B's rules, or Docker's if the request has `abxImage`, as that of `deploy` does.

use std::path::Path;

use super::{bad_request, variables::expand};
use crate::{
    base::{Result, Secret, messages, values::Pairs},
    client::api::types,
    drivers::local::{
        guest::build_step::{Action, CopyFiles, DEFAULT_USER},
        jail::search_path::STANDARD,
        state::{
            startup::{Startup, in_sh},
            templates::Contents,
        },
    },
    formats::{dockerfile::DEFAULT_READY_COMMAND, slash_path::clean},
};

/// What a build starts from.
pub enum Source {
    /// An image, with a user name and a password if its registry needs them.
    Image(String, Option<(String, Secret)>),
    Template(String),
}

impl Source {
    pub fn of(recipe: &types::Recipe) -> Result<Self> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let login = recipe.from_image_registry.clone().map(login).transpose()?;
        match (given(&recipe.from_image), given(&recipe.from_template)) {
            (Some(image), None) => Ok(Self::Image(image, login)),
            (None, Some(template)) => Ok(Self::Template(template)),
            _ => Err(bad_request(
                "fromImage, fromTemplate",
                messages::one_build_source(),
            )),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Image(name, _) | Self::Template(name) => name,
        }
    }
}

fn login(registry: types::RegistryLogin) -> Result<(String, Secret)> {
    let login = match registry.type_.as_str() {
        "registry" => registry.username.zip(registry.password),
        // Google's registries take a service account's key as the password of this user.
        "gcp" => Some("_json_key".into()).zip(registry.service_account_json),
        _ => None,
    };
    login.ok_or_else(|| bad_request("fromImageRegistry", messages::registry_login_unusable()))
}

/// Returns a step as a line of the log. A variable's value may be a secret, so it is left out.
pub fn title(step: &types::Step) -> String {
    let kind = step.type_.to_uppercase();
    let args = step.args.iter().map(String::as_str);
    let shown: Vec<_> = match kind.as_str() {
        "ENV" | "ARG" => args.step_by(2).collect(),
        "RUN" => args.take(1).collect(),
        _ => args.take(2).collect(),
    };
    format!("{kind} {}", shown.join(" "))
}

pub struct Plan {
    /// Present under Docker's rules.
    docker: Option<types::ImageSettings>,
    /// Has the current user and working directory, and what the source does at its start.
    startup: Startup,
    /// The variables that the steps see.
    variables: Pairs,
    /// The variables that the template's sandboxes get.
    env: Pairs,
    /// The `PATH` of a sandbox that is given none.
    default_path: String,
    entrypoint: Vec<String>,
    has_image: bool,
}

impl Plan {
    pub fn new(
        recipe: &types::Recipe,
        source: &Source,
        start: &Contents,
        default_path: String,
    ) -> Self {
        let docker = recipe.abx_image.clone();
        let mut startup = match source {
            // E2B uses nothing of an image but its files and its variables.
            Source::Image(..) if docker.is_none() => Startup::default(),
            _ => start.startup(),
        };
        if docker.is_none() {
            startup.user = DEFAULT_USER.into();
        } else if startup.user.is_empty() {
            startup.user = "root".into();
        }
        let mut variables = start.env.clone();
        variables.append(&mut startup.env);
        let image = start.image.as_ref();
        Self {
            docker,
            startup,
            variables,
            env: start.env.clone(),
            default_path,
            entrypoint: image.map(|it| it.entrypoint.clone()).unwrap_or_default(),
            has_image: image.is_some(),
        }
    }

    /// Returns what comes before the first step. `base` has the default user already.
    pub fn opening(&self) -> Option<Action> {
        (self.docker.is_none() && self.has_image).then(|| Action::AddUser(DEFAULT_USER.into()))
    }

    /// Returns what comes after the last step.
    pub fn closing(&self) -> Option<Action> {
        self.docker.is_none().then_some(Action::OpenDirectories)
    }

    /// Takes in the next step. The error says what is wrong with it.
    pub fn step(&mut self, step: &types::Step) -> Result<Option<Action>, String> {
        let args: Vec<_> = step.args.iter().map(String::as_str).collect();
        let kind = step.type_.to_uppercase();
        Ok(match (kind.as_str(), &args[..]) {
            ("RUN", [line, user @ ..]) if user.len() <= 1 => Some(Action::Run {
                argv: self.in_shell(line),
                user: user.first().map(|user| user.to_string()),
            }),
            ("COPY" | "ADD", [source, destination, options @ ..]) if options.len() <= 2 => {
                Some(Action::Copy(self.copy(source, destination, options)?))
            }
            ("ENV" | "ARG", pairs) if pairs.len() % 2 == 0 => {
                self.assign(pairs, kind == "ENV")?;
                None
            }
            ("WORKDIR", [path]) => {
                let path = Path::new("/").join(&self.startup.workdir).join(path);
                self.startup.workdir = format!("/{}", clean(&path.to_string_lossy()));
                Some(Action::MakeDirectory(self.startup.workdir.clone()))
                    .filter(|_| self.startup.workdir != "/")
            }
            ("USER", [name] | [name, "false"]) if !name.is_empty() => {
                self.startup.user = name.to_string();
                let is_there = ["root", DEFAULT_USER].contains(name) || self.docker.is_some();
                (!is_there).then(|| Action::AddUser(name.to_string()))
            }
            _ => return Err(messages::build_step_unknown()),
        })
    }

    fn in_shell(&self, line: &str) -> Vec<String> {
        match self.docker {
            Some(_) => in_sh(line),
            None => ["/bin/bash", "-l", "-c", line].map(String::from).into(),
        }
    }

    fn copy(&self, source: &str, destination: &str, options: &[&str]) -> Result<CopyFiles, String> {
        let option = |index: usize| options.get(index).filter(|text| !text.is_empty());
        let mode = option(1).map(|text| {
            let bits = u32::from_str_radix(text, 8).ok();
            bits.filter(|bits| *bits <= 0o7777)
                .ok_or_else(messages::build_step_unknown)
        });
        let is_docker = self.docker.is_some();
        let default_owner = if is_docker {
            "root"
        } else {
            &self.startup.user
        };
        // Docker copies each match of a pattern. E2B copies the directory above its first wildcard.
        let source = clean(source);
        let parts = source.split('/').filter(|part| !part.is_empty());
        let parts = parts.take_while(|part| is_docker || !part.contains(['*', '?', '[', '{']));
        Ok(CopyFiles {
            source_depth: parts.count(),
            destination: destination.into(),
            owner: option(0).unwrap_or(&default_owner).to_string(),
            mode: mode.transpose()?,
        })
    }

    fn assign(&mut self, pairs: &[&str], is_env: bool) -> Result<(), String> {
        let before = self.variables.clone();
        let lookup = |name: &str| match before.get(name) {
            None if name == "PATH" => Some(self.default_path.clone()),
            // E2B expands a value in root's shell.
            None if name == "HOME" && self.docker.is_none() => Some("/root".into()),
            value => value.cloned(),
        };
        for [name, value] in pairs.as_chunks().0 {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                return Err(messages::build_step_unknown());
            }
            let value = expand(value, &lookup);
            if is_env && self.docker.is_some() {
                self.env.insert(name.to_string(), value.clone());
            }
            self.variables.insert(name.to_string(), value);
        }
        Ok(())
    }

    /// Returns the variables of a command. Under E2B's rules, `PATH` ends with the standard directories.
    fn command_variables(&self) -> Pairs {
        let mut variables = self.variables.clone();
        if let (None, Some(path)) = (&self.docker, variables.get_mut("PATH")) {
            for directory in STANDARD.split(':') {
                if !path.split(':').any(|present| present == directory) {
                    *path += &format!(":{directory}");
                }
            }
        }
        variables
    }

    /// Returns what the sandbox of the next step starts from, given the files so far.
    pub fn for_step(&self, files: &Contents) -> Contents {
        let workdir = match (&self.docker, self.startup.workdir.as_str()) {
            (Some(_), "") => "/",
            (_, workdir) => workdir,
        };
        let startup = Startup {
            user: self.startup.user.clone(),
            workdir: workdir.into(),
            ..Startup::default()
        };
        self.with(files, self.command_variables(), startup)
    }

    /// Returns the finished template, given the files after the last step.
    pub fn for_template(&self, files: &Contents, recipe: &types::Recipe) -> Contents {
        let given = |line: &Option<String>| line.clone().filter(|line| !line.is_empty());
        let start = given(&recipe.start_cmd).map(|line| self.in_shell(&line));
        let ready = given(&recipe.ready_cmd);
        let mut startup = self.startup.clone();
        if let Some(docker) = &self.docker {
            if docker.entrypoint.is_some() || docker.cmd.is_some() {
                let entrypoint = docker.entrypoint.as_ref().unwrap_or(&self.entrypoint);
                startup.start =
                    [&entrypoint[..], docker.cmd.as_deref().unwrap_or_default()].concat();
            }
            startup.start = start.unwrap_or(startup.start);
            startup.ready = ready.map_or(startup.ready, |line| in_sh(&line));
            startup.ports.extend(docker.ports.iter().flatten());
            startup.no_internet = docker.no_internet.unwrap_or(false);
        } else {
            // A template keeps its parent's two commands unless it sets either.
            if start.is_some() || ready.is_some() {
                // At E2B the default wait is part of the build. Here every new sandbox would have it.
                let is_default =
                    |line: &String| line.trim_end_matches(".0") == DEFAULT_READY_COMMAND;
                let ready = ready.filter(|line| !is_default(line));
                startup.waits_for_any_port = start.is_some() && ready.is_none();
                startup.start = start.unwrap_or_default();
                startup.ready = ready.map(|line| self.in_shell(&line)).unwrap_or_default();
                startup.ports.clear();
            }
            startup.env = self.command_variables();
            (startup.env).retain(|name, value| self.env.get(name) != Some(value));
        }
        self.with(files, self.env.clone(), startup)
    }

    fn with(&self, files: &Contents, env: Pairs, startup: Startup) -> Contents {
        let mut contents = files.clone();
        if let Some(image) = &mut contents.image {
            // The image's user is the one who may run `sudo`.
            image.user = match self.docker {
                Some(_) => startup.user.clone(),
                None => DEFAULT_USER.into(),
            };
        }
        contents.env = env;
        contents.startup = Some(startup);
        contents
    }
}
