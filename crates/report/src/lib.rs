//! Renders a dataset as a single self-contained HTML page.
//!
//! Each section consists of a module and a template. A section is included when the data
//! it needs is present, regardless of family names. All counts and conclusions in the templates
//! come from the modules, and the templates escape all user-supplied text.

mod aliases;
mod catalogue;
mod chart;
mod classes;
mod comparison;
mod config_conjectures;
mod conjecture;
mod data;
mod details;
mod family;
mod first_differences;
mod formatting;
mod grid;
mod lasker;
mod misere;
mod open_games;
mod overview;
mod sets;
mod theorems;
mod tuning;
mod values;

use std::path::Path;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, merge_maps};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context};

use data::ReportData;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

const TEMPLATES: &[(&str, &str)] = &templates![
    "page.html",
    "macros.html",
    "charts.html",
    "findings.html",
    "overview.html",
    "conjectures.html",
    "comparison.html",
    "family.html",
    "lasker.html",
    "sets.html",
    "misere.html",
    "classes.html",
    "open_games.html",
    "catalogue.html",
    "scripts/details.js",
    "scripts/search.js",
    "scripts/catalogue.js",
    "scripts/history.js",
    "scripts/export-svg.js",
    "scripts/export-table.js",
    "scripts/export.js",
    "styles/page.css",
    "styles/charts.css",
    "styles/controls.css"
];

/// Renders the HTML report of the dataset in `directory`.
pub fn render_report(directory: &Path) -> Result<String> {
    let data = ReportData::open(directory)?;
    let absolute_directory = directory.canonicalize()?;
    let (family_context, game_context) =
        rayon::join(|| build_family_context(&data), || build_game_context(&data));
    let (family_context, game_context) = (family_context?, game_context?);
    let sections = context! {
        title => absolute_directory.file_name().unwrap_or_default().to_string_lossy().as_ref(),
        manifest => Serde(&data.dataset.manifest),
        files_without_checksum => Serde(&data.files_without_checksum),
        catalogue => Serde(catalogue::build_catalogue(&data)?),
        ..merge_maps([family_context, game_context])
    };
    // Deallocating a million rows takes about a second, so do it on a background thread.
    std::thread::spawn(move || drop(data));
    Ok(create_template_environment()?.get_template("page.html")?.render(sections)?)
}

fn build_family_context(data: &ReportData) -> Result<Value> {
    Ok(context! {
            families => Serde(family::build_family_sections(data)?),
            sets => Serde(sets::build_sets_sections(data)?),
            conjectures => Serde(config_conjectures::build_conjecture_entries(data)?),
    first_differences => Serde(first_differences::build_first_differences(data)?),
            overview => Serde(overview::build_overview_section(data)?),
        })
}

fn build_game_context(data: &ReportData) -> Result<Value> {
    let comparisons = comparison::build_comparison_sections(data)?;
    let compared: Vec<_> =
        comparisons.entries.iter().flat_map(|comparison| comparison.family_names()).collect();
    Ok(context! {
        grids => Serde(grid::build_uncompared_grids(data, &compared)?),
        comparisons => Serde(comparisons),
        lasker => Serde(lasker::build_lasker_section(data)?),
        misere => Serde(misere::build_misere_section(data)?),
        classes => Serde(classes::build_classes_section(data)?),
        open_games => Serde(open_games::build_open_games_section(data)?),
    })
}

fn create_template_environment() -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.add_filter("format_number", formatting::format_number);
    environment.add_filter("format_count", formatting::format_count);
    environment.add_filter("abbreviate_number", formatting::abbreviate_number);
    environment.add_filter("prevent_line_breaks", formatting::prevent_line_breaks);
    environment.add_filter("format_game_name", formatting::format_game_name);
    environment.add_filter("truncate_text", nimsweep_core::rule::truncate_for_display);
    environment.add_global("LASKER_RULE", lasker::LASKER_RULE);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment)
}
