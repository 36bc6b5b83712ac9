//! The group summaries that `--by` gives in `stats`, `classify` and `mood`.

use anyhow::{Result, bail};

use super::output::HtmlFlag;
use super::{ExitStatus, console, input, output};
use crate::groups::{GroupBy, GroupCollector, GroupReport, SongMeasurer, SummaryOptions};
use crate::input::InputConfig;
use crate::report::records::OutputFormat;
use crate::report::terminal::format_count;
use crate::song::Song;

pub fn print_group_summaries(
    mut inputs: InputConfig,
    group_by: &GroupBy,
    options: SummaryOptions,
    format: OutputFormat,
    html: &HtmlFlag,
) -> Result<ExitStatus> {
    group_by.request_fields(&mut inputs);
    let mut collector = GroupCollector::default();
    let measure_song =
        |measurer: &mut SongMeasurer, song: Song| (group_by.find_group(&song), measurer.measure_song(&song));
    let exit_status = input::process_songs(
        &inputs,
        || SongMeasurer::new(options),
        measure_song,
        |songs| {
            songs.into_iter().for_each(|(group, measurement)| collector.add_song(group, measurement));
            Ok(())
        },
    )?;
    let (ungrouped_count, group_noun) = (collector.ungrouped_count, group_by.as_str());
    let report = GroupReport { group_noun, groups: collector.summarise_groups(options) };
    if report.groups.is_empty() {
        let hint = match group_by {
            GroupBy::Decade => "pass a table with a `year` or `release_date` column",
            _ => "pass artist, album, folder, decade or the name of a table column",
        };
        bail!("--by {group_noun}: no song has a value to group by; {hint}");
    }
    if ungrouped_count > 0 {
        console::print_warning(format_args!("skipped {} with no {group_noun}", format_count(ungrouped_count, "song")));
    }
    html.write_page(|| report.render_html())?;
    output::print_report(format, &report)?;
    Ok(exit_status)
}
