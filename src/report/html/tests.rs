//! Tests of HTML escaping, downsampling and degenerate values in all page components.

use super::*;

const INJECTION_TEXT: &str = "<script>x</script>\"&\u{1b}[31m";

fn make_names(count: usize) -> Vec<String> {
    let genres =
        ["Country", "Hip-Hop", "Metal", "Pop", "R&B", INJECTION_TEXT, "Rock", "Electronic", "Folk", "Jazz", "Indie"];
    (0..count).map(|index| genres.get(index).map_or_else(|| format!("Tune {index}"), |name| (*name).into())).collect()
}

fn make_random_points(count: usize, centre: f64) -> Vec<(f64, f64)> {
    let mut rng = fastrand::Rng::with_seed(centre.to_bits());
    let mut sample_normal = || (0..4).map(|_| rng.f64() - 0.5).sum::<f64>();
    (0..count).map(|_| (centre + sample_normal(), centre * 0.3 + sample_normal())).collect()
}

fn render_test_heat_map(matrix_size: usize, colour_scale: ColourScale) -> Html {
    let (names, format_value) = (make_names(matrix_size), |value| format!("{value:.2}"));
    let get_sign = |row: usize, column: usize| match colour_scale {
        ColourScale::Diverging(_) if (row < matrix_size / 3) != (column < matrix_size / 3) => -1.0,
        _ => 1.0,
    };
    let get_value = |row: usize, column: usize| {
        get_sign(row, column) / (1.0 + (row.abs_diff(column) * 11) as f64 / matrix_size as f64)
    };
    let (rows, columns) = (&names, &names);
    HeatMap {
        row_title: "True",
        column_title: INJECTION_TEXT,
        rows,
        columns,
        get_value: &get_value,
        format_value: &format_value,
        colour_scale,
    }
    .render()
}

fn render_test_page() -> String {
    let make_curve = |power: f64| (0..=20).map(|x| f64::from(x) / 20.0).map(|x| (x, x.powf(power))).collect::<Vec<_>>();
    let band: Vec<_> = make_curve(0.5).iter().map(|&(x, y)| (x, y - 0.1, y + 0.1)).collect();
    let lines = XyChart::new("Coverage", INJECTION_TEXT)
        .with_band("knn", &band)
        .with_line("knn", &make_curve(0.5))
        .with_line(INJECTION_TEXT, &make_curve(0.8));
    let scatter_chart = make_names(6).iter().zip(0..).fold(XyChart::new("", ""), |chart, (name, index)| {
        chart.with_titled_points(name, &make_random_points(100, f64::from(index)), vec![name.clone(); 100])
    });
    let intervals = XyChart::new("Coefficient", "").with_y_categories(&make_names(2)).with_vertical_reference(0.0);
    let intervals = intervals.with_segments("", &[((-2.0, 0.0), (1.0, 0.0)), ((2.0, 1.0), (3.0, 1.0))]);
    let lengths: Vec<f64> = make_random_points(5000, 2.0).iter().map(|point| point.0 * 9000.0).collect();
    let make_span =
        |text: &str, weight| HighlightedSpan { text: text.into(), weight, is_ignored: text == INJECTION_TEXT };
    let spans =
        vec![make_span("My old ", 0.0), make_span("truck", 1.0), make_span(" in the ", 0.0), make_span("neon", -0.6)];
    let ignored_line = HighlightedLine { spans: vec![make_span(INJECTION_TEXT, 0.0)], weight: -0.2 };
    let lyrics = [HighlightedLine { spans, weight: 0.4 }, HighlightedLine::default(), ignored_line];
    let rows: Vec<_> = make_names(6).into_iter().zip([0.6, 0.3, 0.1, 0.0, -0.1, -0.2]).collect();
    let signed: Vec<_> = rows.iter().map(|(name, value)| (name.clone(), *value, value.to_string())).collect();
    let stacked: Vec<_> =
        rows.iter().map(|(name, value)| (name.clone(), vec![1.0 + value, 1.0 - value, 0.5])).collect();
    let merges = [(0, 1, 1.0), (2, 5, 1.5), (3, 4, 0.5), (6, 7, 3.0), (8, 9, 6.0)];
    let notes = ["C", "D", "E", "F#", "<G>"].map(String::from);
    let figures = [
        lines.with_reference_line(0.0, 1.0).render(),
        scatter_chart.render(),
        intervals.with_points("", &[(-0.5, 0.0), (2.5, 1.0)]).render(),
        XyChart::new("Words", "Songs").with_histogram("", &lengths, 30).render(),
        render_test_heat_map(11, ColourScale::Sequential(1.0)),
        render_test_heat_map(200, ColourScale::Diverging(0.5)),
        render_bars(&signed),
        render_stacked_bars(&["positive", "negative", INJECTION_TEXT], &stacked),
        render_dendrogram(&make_names(6), &merges, &[0, 0, 0, 1, 1, 0]),
        render_directed_graph(&notes, &[(0, 1, 3.0), (1, 0, 1.0), (2, 2, 2.0), (1, 4, 1.0), (4, 3, 5.0)]),
        render_highlighted_lyrics(&lyrics, "for Country", "against"),
    ];
    let mut page = HtmlPage::new("Every part", INJECTION_TEXT);
    page.add_key_metrics(&[("Accuracy", "48.4%".into()), ("Songs", "2,655".into()), (INJECTION_TEXT, "11".into())]);
    page.add_section(INJECTION_TEXT).add_paragraph(INJECTION_TEXT).add_callout(INJECTION_TEXT);
    page.add_figures(figures.into_iter().map(|content| HtmlFigure::new("A figure", INJECTION_TEXT, content)).collect());
    page.add_table(&[INJECTION_TEXT, "Share"], &[vec![INJECTION_TEXT.into(), "0.25".into()]]).render()
}

#[test]
fn all_components_escape_user_text() {
    let page = render_test_page();
    assert!(page.contains("&lt;script&gt;x"));
    assert!(!page.contains("<script") && !page.contains("<G>") && !page.contains('\u{1b}') && !page.contains("http:"));
}

#[test]
fn large_scatter_is_downsampled_and_keeps_outlier() {
    let chart = XyChart::new("x", "y").with_points("", &make_random_points(600_000, 0.0));
    let markup = chart.with_titled_points("", &[(3.0, 3.0)], vec!["outlier".into()]).render().into_string();
    assert!(markup.len() < 250_000 && markup.contains("outlier") && markup.contains("of 600,001"));
    assert!(render_test_heat_map(2000, ColourScale::Sequential(1.0)).into_string().len() < 100_000);
}

#[test]
fn degenerate_data_renders_without_nan() {
    let cases: [&[f64]; 6] =
        [&[], &[5.0], &[f64::NAN, f64::INFINITY], &[1e-12, 2e-12], &[-1e200, 1e200], &[1e15, 1e15 + 1.0]];
    for values in cases {
        let points: Vec<_> = values.iter().map(|&value| (value, value)).collect();
        let chart = XyChart::new("", "").with_line("", &points).with_points("", &points).with_histogram("", values, 5);
        let markup = chart.with_reference_line(0.0, 1.0).render().into_string();
        assert!(!markup.contains("NaN") && !markup.contains("inf"), "{markup}");
    }
}
