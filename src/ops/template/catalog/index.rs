//! The index of templates, in schemas 1 and 3, and its copies under `~/.abx/index/`.

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use futures::StreamExt;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::{fingerprint, parse_url};
use crate::{
    base::{Lang, Result, Timestamp, error, messages, results::IndexEntry, variable::Variable},
    client::web::Web,
    context::Context,
    formats::text_file::{self, Decoded},
};

const OWN_INDEX: &str = "https://raw.githubusercontent.com/alibaba-agent-sandbox/awesome-templates/main/awesome-templates.yaml";
const VARIABLES: [&str; 2] = [
    Variable::DefaultTemplateIndexUrl.name(),
    Variable::TemplateIndexUrl.name(),
];
const NEWEST_SCHEMA: u32 = 3;
const FRESH_FOR_SECONDS: i64 = 3600;
const LIMIT_MIB: usize = 1;
/// Entries beyond this many are listed without their descriptions.
const MOST_DETAILS: usize = 500;

pub struct Index {
    pub entries: Vec<IndexEntry>,
    /// No request was made for it.
    pub is_from_cache: bool,
}

#[derive(Deserialize)]
struct Document {
    templates: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    repo: String,
    path: Option<String>,
    #[serde(rename = "ref")]
    revision: Option<String>,
    status: Option<String>,
    capabilities: Option<Vec<String>>,
    /// In schema 3, the file beside the index that has the details.
    registry: Option<String>,
    #[serde(flatten)]
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    /// A string, or one for each language.
    description: Value,
    author: Option<String>,
    tags: Option<Vec<String>>,
}

/// The texts as they were fetched. Each URL has its own file.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kept {
    fetched_at: Timestamp,
    etag: Option<String>,
    index: String,
    details: BTreeMap<String, String>,
}

impl Index {
    pub async fn load(
        ctx: &Context,
        web: &Web,
        given: Option<&str>,
        refresh: bool,
    ) -> Result<Self> {
        let exported = VARIABLES.iter().find_map(|name| {
            std::env::var(name)
                .ok()
                .filter(|place| !place.trim().is_empty())
        });
        let place = given.or(exported.as_deref()).unwrap_or(OWN_INDEX).trim();
        if !place.starts_with("http://") && !place.starts_with("https://") {
            return Ok(Self {
                entries: read_local(place)?.entries(place)?,
                is_from_cache: false,
            });
        }
        let url = parse_url(place, "--index-url")?;
        // A query may hold a token.
        let shown = place.split('?').next().unwrap_or(place);
        let path = ctx
            .settings()?
            .directory()?
            .join("index")
            .join(fingerprint(place) + ".json");
        let kept = fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Kept>(&bytes).ok());
        let kept = kept.and_then(|copy| Some((copy.entries(shown).ok()?, copy)));
        let age = |copy: &Kept| Timestamp::now().seconds() - copy.fetched_at.seconds();
        if let Some((entries, _)) = kept
            .as_ref()
            .filter(|(_, copy)| !refresh && (0..FRESH_FOR_SECONDS).contains(&age(copy)))
        {
            return Ok(Self {
                entries: entries.clone(),
                is_from_cache: true,
            });
        }
        let known = kept.as_ref().map(|(_, copy)| copy).filter(|_| !refresh);
        let entries = match (fetch(web, &url, shown, known).await, kept) {
            (Ok(copy), _) => {
                let copy = copy.with_details(web, &url, shown).await?;
                if let Err(cause) = copy.save(&path) {
                    ctx.out
                        .warn(error::local_file_failed(path.display(), cause));
                }
                copy.entries(shown)?
            }
            (Err(cause), Some((entries, copy))) => {
                ctx.out
                    .warn(messages::index_is_stale(copy.fetched_at, cause));
                entries
            }
            (Err(cause), None) => return Err(cause),
        };
        Ok(Self {
            entries,
            is_from_cache: false,
        })
    }

    pub fn find(&self, name: &str) -> Option<&IndexEntry> {
        self.entries
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name))
    }
}

async fn fetch(web: &Web, url: &Url, shown: &str, known: Option<&Kept>) -> Result<Kept> {
    let page = web
        .get(url, known.and_then(|copy| copy.etag.as_deref()), LIMIT_MIB)
        .await?;
    let (etag, index) = match known {
        Some(copy) if page.status == 304 => (copy.etag.clone(), copy.index.clone()),
        _ => {
            let page = page.require(url, shown)?;
            let index =
                text(&page.body).map_err(|cause| error::manifest_malformed(shown, cause))?;
            (
                page.headers
                    .get("etag")
                    .and_then(|etag| etag.to_str().ok())
                    .map(Into::into),
                index,
            )
        }
    };
    Ok(Kept {
        fetched_at: Timestamp::now(),
        etag,
        index,
        details: known.map(|copy| copy.details.clone()).unwrap_or_default(),
    })
}

fn text(bytes: &[u8]) -> Result<String, String> {
    Decoded::from_bytes(bytes)?.into_exact()
}

fn read_local(place: &str) -> Result<Kept> {
    let path = crate::base::values::LocalPath::typed(place);
    let index = text_file::read(&path).map_err(|cause| error::manifest_malformed(place, cause))?;
    let mut copy = Kept {
        index: index.ok_or_else(|| error::local_path_missing(place))?,
        ..Kept::default()
    };
    for name in copy.detail_files(place)? {
        let text = text_file::read(&path.with_file_name(&name)).ok().flatten();
        copy.details.extend(text.map(|text| (name, text)));
    }
    Ok(copy)
}

impl Kept {
    fn document(&self, shown: &str) -> Result<Document> {
        let malformed = |cause: String| error::manifest_malformed(shown, cause);
        let loose: Value = crate::formats::yaml::parse(&self.index).map_err(malformed)?;
        match loose["schema_version"].as_u64() {
            Some(version) if version > NEWEST_SCHEMA.into() => {
                Err(malformed(messages::later_schema(version)))
            }
            _ => crate::formats::yaml::parse(&self.index).map_err(malformed),
        }
    }

    /// Only plain paths below the index, so that it cannot point a request or a read elsewhere.
    fn detail_files(&self, shown: &str) -> Result<Vec<String>> {
        let is_plain = |part: &str| {
            part.contains(|c| c != '.')
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let named = self
            .document(shown)?
            .templates
            .into_iter()
            .filter_map(|entry| entry.registry);
        Ok(named
            .filter(|path| path.split('/').all(is_plain))
            .take(MOST_DETAILS)
            .collect())
    }

    /// An entry whose details cannot be had is still listed, by its name.
    async fn with_details(mut self, web: &Web, url: &Url, shown: &str) -> Result<Self> {
        let fetches = futures::stream::iter(self.detail_files(shown)?).map(async |name| {
            let page = web
                .get(&url.join(&name).ok()?, None, LIMIT_MIB)
                .await
                .ok()
                .filter(|page| page.status == 200)?;
            Some((name, text(&page.body).ok()?))
        });
        self.details.extend(
            fetches
                .buffer_unordered(16)
                .collect::<Vec<_>>()
                .await
                .into_iter()
                .flatten(),
        );
        Ok(self)
    }

    fn entries(&self, shown: &str) -> Result<Vec<IndexEntry>> {
        let entry = |entry: Entry| {
            let beside = entry
                .registry
                .and_then(|name| crate::formats::yaml::parse(self.details.get(&name)?).ok());
            let Details {
                description,
                author,
                tags,
            } = beside.unwrap_or(entry.details);
            let language = if Lang::current() == Lang::Zh {
                "zh"
            } else {
                "en"
            };
            let description = [&description[language], &description["en"], &description]
                .into_iter()
                .find_map(Value::as_str);
            Ok(IndexEntry {
                repo: on_github(&entry.repo).ok_or_else(|| {
                    error::manifest_malformed(shown, messages::not_on_github(&entry.name))
                })?,
                name: entry.name,
                description: description.unwrap_or_default().trim().into(),
                path: entry.path.filter(|path| !path.is_empty()).into(),
                ref_: entry
                    .revision
                    .filter(|revision| !revision.is_empty())
                    .into(),
                tags: tags.unwrap_or_default(),
                author: author.unwrap_or_default(),
                capabilities: entry.capabilities.unwrap_or_default(),
                status: entry.status.unwrap_or_else(|| "community".into()),
            })
        };
        self.document(shown)?
            .templates
            .into_iter()
            .map(entry)
            .collect()
    }

    fn save(&self, path: &Path) -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft
            .persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    }
}

/// `owner/repo`, from that or from one of GitHub's URLs.
pub fn on_github(repo: &str) -> Option<String> {
    let starts = [
        "https://github.com/",
        "https://www.github.com/",
        "http://github.com/",
        "git@github.com:",
        "github.com/",
    ];
    let rest = starts
        .iter()
        .find_map(|start| repo.strip_prefix(start))
        .unwrap_or(repo)
        .trim_end_matches('/');
    let (owner, name) = rest.strip_suffix(".git").unwrap_or(rest).split_once('/')?;
    let is_plain = |part: &str, extra: &str| {
        part.contains(|c| c != '.')
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    (is_plain(owner, "-_") && is_plain(name, "-_.")).then(|| format!("{owner}/{name}"))
}
