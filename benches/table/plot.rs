//! Line plots with logarithmic axes, as SVG.

use std::path::{Path, PathBuf};

use plotters::prelude::*;

use crate::measure::Outcome;

/// Told apart with any kind of colour vision.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(110, 110, 110),
];

pub struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// Draws milliseconds against `x_label` into `NEARCAST_PLOTS`, or else `target/plots`.
pub fn draw(title: &str, x_label: &str, lines: &[Line]) -> Outcome<()> {
    let default = || Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("plots");
    let folder = std::env::var_os("NEARCAST_PLOTS").map_or_else(default, PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    let path = folder.join(format!("{x_label}.svg"));

    let range = |axis: fn(&(f64, f64)) -> f64, room: f64| {
        let values = || lines.iter().flat_map(|line| &line.points).map(axis);
        (values().fold(f64::MAX, f64::min) / room..values().fold(0.0, f64::max) * room).log_scale()
    };
    let area = SVGBackend::new(&path, (760, 460)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(range(|point| point.0, 1.1), range(|point| point.1, 2.0))?;
    let plain = |value: &f64| (*value as f32).to_string();
    let font = ("sans-serif", 16);
    (chart.configure_mesh().x_desc(x_label).y_desc("ms a tick").label_style(font))
        .x_label_formatter(&plain)
        .y_label_formatter(&plain)
        .light_line_style(TRANSPARENT)
        .draw()?;
    for (line, colour) in lines.iter().zip(COLOURS.iter().cycle()) {
        let style = colour.filled().stroke_width(2);
        chart
            .draw_series(LineSeries::new(line.points.iter().copied(), style).point_size(3))?
            .label(&line.name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(font)
        .background_style(WHITE.mix(0.8))
        .draw()?;
    area.present()?;
    eprintln!("drew {}", path.display());
    Ok(())
}
