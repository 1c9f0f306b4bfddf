//! The page: overhead by cause, and overhead against the number of registers. It needs no script.

use maud::{Markup, html};

use super::{Contest, Detail, Results, tables};
use crate::OVERHEAD;
use crate::page::page;

/// A colour for each allocator's line.
const PALETTE: [&str; 10] =
    ["#2456d6", "#636c7e", "#c96f00", "#1c8a68", "#c8372d", "#7446b8", "#0e8fa8", "#8a6a1f", "#c2479b", "#5f8f12"];

/// One allocator's overhead by cause, per hundred instructions of the programs' own, averaged over the programs.
struct Bar {
    allocator: &'static str,
    causes: [f64; OVERHEAD.len()],
}

impl Bar {
    fn total(&self) -> f64 {
        self.causes.iter().sum()
    }
}

fn bars(contests: &[&Contest]) -> Vec<Bar> {
    let share = |contest: &Contest, index: usize, cause: usize| {
        let own = contest.least(|cost| cost.executed - cost.overhead());
        100.0 * contest.entries[index].total().causes[cause] as f64 / own.max(1) as f64
    };
    let mean = |index, cause| contests.iter().map(|it| share(it, index, cause)).sum::<f64>() / contests.len() as f64;
    let entries = contests[0].entries.iter().enumerate();
    entries
        .map(|(index, it)| Bar { allocator: it.allocator, causes: std::array::from_fn(|cause| mean(index, cause)) })
        .collect()
}

impl Results {
    pub fn html(&self, detail: Detail) -> String {
        let body = html! {
            main {
                h1 { "Register allocators compared" }
                p.muted {
                    "Every allocator was given the same machine IR, and every result was checked. Overhead is the \
                     instructions that allocation added, per hundred of the program’s own."
                }
                @if self.programs.len() > 1 {
                    section {
                        h2 { "All " (self.programs.len()) " programs" }
                        (charts(&self.by_registers().collect::<Vec<_>>()))
                        @for contests in self.by_registers() {
                            h3 { "Geometric mean of the ratios to the best, " (contests[0].registers) " registers" }
                            (tables::means(&contests))
                        }
                    }
                }
                @for program in &self.programs {
                    section {
                        h2 { (program.title()) }
                        (charts(&program.contests.iter().map(|contest| vec![contest]).collect::<Vec<_>>()))
                        @for contest in &program.contests {
                            details open[self.programs.len() == 1] {
                                summary { "The counts with " (contest.registers) " registers" }
                                (tables::ranking(contest))
                                @if detail == Detail::Function { (tables::by_function(contest)) }
                            }
                        }
                    }
                }
            }
        };
        page("nova compare", include_str!("charts.css"), body)
    }
}

/// Takes the contests at each number of registers.
fn charts(sweep: &[Vec<&Contest>]) -> Markup {
    let points: Vec<(String, Vec<Bar>)> = sweep.iter().map(|it| (it[0].registers.to_string(), bars(it))).collect();
    html! {
        h3 { "Overhead by cause" }
        p.legend { @for (name, origin) in OVERHEAD { span { i.key.(origin.name()) {} (name) } } }
        div.charts { @for (registers, bars) in &points { (by_cause(registers, bars)) } }
        h3 { "Overhead against the number of registers" }
        @if points.len() > 1 {
            (against_registers(&points))
        } @else {
            p.muted { "Give several numbers, as in " code { "--regs 4,8,16,all" } ", to draw this chart." }
        }
    }
}

fn by_cause(registers: &str, bars: &[Bar]) -> Markup {
    let mut bars: Vec<&Bar> = bars.iter().collect();
    bars.sort_by(|a, b| a.total().total_cmp(&b.total()));
    let longest = bars.last().map_or(0.0, |bar| bar.total()).max(1.0);
    html! {
        figure.bars {
            figcaption { (registers) " registers" }
            @for bar in bars {
                span { (bar.allocator) }
                div.bar {
                    @for ((name, origin), share) in OVERHEAD.into_iter().zip(bar.causes) {
                        i.(origin.name()) style=(format!("width:{:.2}%", 84.0 * share / longest))
                            title=(format!("{name}: {share:.2}")) {}
                    }
                    span { (format!("{:.1}", bar.total())) }
                }
            }
        }
    }
}

/// The scale is logarithmic above one, since the allocators differ by orders of magnitude, and it still has a zero.
fn against_registers(points: &[(String, Vec<Bar>)]) -> Markup {
    const TICKS: [f64; 12] = [0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0, 2000.0];
    const LABEL_HEIGHT: f64 = 15.0;
    let (left, right, top, bottom) = (56.0, 660.0, 14.0, 300.0);
    let most = points.iter().flat_map(|(_, bars)| bars).map(Bar::total).fold(1.0, f64::max);
    let ceiling = TICKS.into_iter().find(|&tick| tick >= most).unwrap_or(most);
    let x = |index: usize| (left + (right - left) * index as f64 / (points.len() - 1) as f64).round();
    let y = |overhead: f64| (bottom - (bottom - top) * overhead.ln_1p() / ceiling.ln_1p()).round();

    // Each name stands at the end of its line, pushed up clear of the one below.
    let mut ends: Vec<(usize, &Bar)> = points[points.len() - 1].1.iter().enumerate().collect();
    ends.sort_by(|a, b| a.1.total().total_cmp(&b.1.total()));
    let labels = ends.into_iter().scan(f64::MAX, |below, (line, bar)| {
        *below = y(bar.total()).min(*below - LABEL_HEIGHT);
        Some((line, bar.allocator, *below))
    });
    let labels: Vec<_> = labels.collect();
    let overflow = labels.last().map_or(0.0, |&(.., height)| (top - height).max(0.0));
    html! {
        svg.lines viewBox="0 0 800 345" role="img" aria-label="Overhead against the number of registers" {
            @for tick in TICKS.into_iter().filter(|&tick| tick <= ceiling) {
                line x1=(left) x2=(right) y1=(y(tick)) y2=(y(tick)) {}
                text.tick x=(left - 10.0) y=(y(tick) + 4.0) text-anchor="end" { (tick) }
            }
            @for (index, (registers, _)) in points.iter().enumerate() {
                text.tick x=(x(index)) y=(bottom + 20.0) text-anchor="middle" { (registers) }
            }
            text.tick x=((left + right) / 2.0) y=(bottom + 40.0) text-anchor="middle" { "registers of each class" }
            text.tick transform="translate(12 157) rotate(-90)" text-anchor="middle" { "overhead (logarithmic)" }
            @for (line, allocator, height) in labels {
                @let totals = || points.iter().map(|(_, bars)| bars[line].total()).enumerate();
                g color=(PALETTE[line % PALETTE.len()]) {
                    polyline points=(totals().map(|(index, total)| format!("{},{} ", x(index), y(total))).collect::<String>()) {}
                    @for (index, total) in totals() {
                        circle cx=(x(index)) cy=(y(total)) r="3.5" { title { (format!("{allocator}: {total:.2}")) } }
                    }
                    text x=(right + 12.0) y=(height + overflow + 4.0) { (allocator) }
                }
            }
        }
    }
}
