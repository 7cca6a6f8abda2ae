//! The text of steps, such as `distribute(j),order(i,k,j),tile(k=64,j=256),jam(i=4)`.

use std::str::FromStr;

use depan::transform::Step;
use depan_ir::LoopId;
use itertools::Itertools;

use crate::names::counted;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Distribute,
    Order,
    Tile,
    Jam,
    Keep,
    Isolate,
    Peel,
    Split,
    Version,
}

/// An example of each kind, which starts with its name.
const EXAMPLES: [(Kind, &str); 9] = [
    (Kind::Distribute, "distribute(j)"),
    (Kind::Order, "order(i,k,j)"),
    (Kind::Tile, "tile(k=64,j=256)"),
    (Kind::Jam, "jam(i=4)"),
    (Kind::Keep, "keep(k)"),
    (Kind::Isolate, "isolate(i)"),
    (Kind::Peel, "peel(i=1)"),
    (Kind::Split, "split(j)"),
    (Kind::Version, "version"),
];

/// Steps as the user gave them, whose loops are still names.
#[derive(Clone)]
pub struct WrittenSteps(Vec<WrittenStep>);

#[derive(Clone)]
struct WrittenStep {
    kind: Kind,
    /// Each loop with its number, which is 0 if the kind takes none.
    loops: Vec<(String, i64)>,
}

impl FromStr for WrittenSteps {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text: String = text.split_whitespace().collect();
        let mut depth = 0;
        let is_between_steps = |character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            character == ',' && depth == 0
        };
        text.split(is_between_steps).map(WrittenStep::parse).try_collect().map(Self)
    }
}

impl WrittenStep {
    fn parse(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_at(text.find('(').unwrap_or(text.len()));
        let Some(&(kind, example)) = EXAMPLES.iter().find(|(_, example)| example.split('(').next() == Some(name))
        else {
            return Err(format!(
                "there is no step `{name}`; the steps are {}",
                EXAMPLES.iter().map(|(_, example)| example).format(", ")
            ));
        };
        let malformed = || format!("`{text}` is not written like `{example}`");
        if kind == Kind::Version {
            return if rest.is_empty() { Ok(Self { kind, loops: Vec::new() }) } else { Err(malformed()) };
        }
        let mut loops: Vec<(String, i64)> = Vec::new();
        for argument in rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).ok_or_else(malformed)?.split(',')
        {
            let (name, number) = match (argument.split_once('='), example.contains('=')) {
                (Some((name, number)), true) => (name, number.parse().map_err(|_| malformed())?),
                (None, false) => (argument, 0),
                _ => return Err(malformed()),
            };
            if name.is_empty() || name.contains(['(', ')']) {
                return Err(malformed());
            }
            if loops.iter().any(|(earlier, _)| earlier == name) {
                return Err(format!("`{text}` names `{name}` twice"));
            }
            let (least, most) = kind.range();
            if !(least..=most).contains(&number) {
                return Err(format!("`{text}` needs a number from {least} to {most}"));
            }
            loops.push((name.to_owned(), number));
        }
        if kind == Kind::Order && loops.len() < 2 {
            Err(format!("`{text}` needs two loops or more"))
        } else {
            Ok(Self { kind, loops })
        }
    }
}

impl Kind {
    /// The least and the greatest number that it takes.
    fn range(self) -> (i64, i64) {
        let most = Step::MAX_SIZE as i64;
        match self {
            Kind::Tile => (1, most),
            Kind::Jam => (1, Step::MAX_LANES as i64),
            _ => (-most, most),
        }
    }
}

impl WrittenSteps {
    /// The steps, with all the loops that each name stands for. The error is a name that stands for none.
    pub fn resolve(&self, loops_named: impl Fn(&str) -> Vec<LoopId>) -> Result<Vec<Step>, &str> {
        let mut steps = Vec::new();
        for WrittenStep { kind, loops: names } in &self.0 {
            let mut loops = Vec::new();
            for (name, number) in names {
                let ids = Some(loops_named(name)).filter(|ids| !ids.is_empty()).ok_or(name.as_str())?;
                loops.extend(ids.into_iter().map(|id| (id, *number)));
            }
            let each = loops.iter().copied();
            match kind {
                Kind::Order => steps.push(Step::Order(each.map(|(id, _)| id).collect())),
                Kind::Tile => steps.push(Step::Tile(each.map(|(id, size)| (id, size.unsigned_abs())).collect())),
                Kind::Jam => steps.extend(each.map(|(id, lanes)| Step::Jam(id, lanes.unsigned_abs()))),
                Kind::Peel => steps.extend(each.map(|(id, count)| Step::Peel(id, count))),
                Kind::Distribute => steps.extend(each.map(|(id, _)| Step::Distribute(id))),
                Kind::Keep => steps.extend(each.map(|(id, _)| Step::Keep(id))),
                Kind::Isolate => steps.extend(each.map(|(id, _)| Step::Isolate(id))),
                Kind::Split => steps.extend(each.map(|(id, _)| Step::Split(id))),
                Kind::Version => steps.push(Step::Version),
            }
        }
        Ok(steps)
    }
}

/// A step as the user would write it, and what it does in words.
pub fn describe(step: &Step, name: impl Fn(LoopId) -> String) -> [String; 2] {
    match *step {
        Step::Distribute(id) => {
            [format!("distribute({})", name(id)), format!("give each part of loop {} a loop of its own", name(id))]
        }
        Step::Isolate(id) => {
            [format!("isolate({})", name(id)), format!("give the recurrences of loop {} loops of their own", name(id))]
        }
        Step::Keep(id) => [
            format!("keep({})", name(id)),
            format!("hold in a variable the element that loop {} keeps storing", name(id)),
        ],
        Step::Split(id) => {
            [format!("split({})", name(id)), format!("cut loop {} where a test of its variable changes", name(id))]
        }
        Step::Order(ref ids) => {
            let names = ids.iter().map(|&id| name(id)).dedup().collect_vec();
            [format!("order({})", names.join(",")), format!("put loop {}", names.join(" outside loop "))]
        }
        Step::Tile(ref sizes) => {
            let sizes = sizes.iter().map(|&(id, size)| (name(id), size)).dedup().collect_vec();
            let words = sizes.iter().map(|(name, size)| format!("loop {name} in tiles of {size}")).join(", and ");
            [
                format!("tile({})", sizes.iter().map(|(name, size)| format!("{name}={size}")).join(",")),
                format!("run {words}"),
            ]
        }
        Step::Jam(id, lanes) => [
            format!("jam({}={lanes})", name(id)),
            format!("run {lanes} iterations of loop {} together in the innermost loops", name(id)),
        ],
        Step::Peel(id, count) => {
            let end = if count < 0 { "last" } else { "first" };
            [
                format!("peel({}={count})", name(id)),
                format!(
                    "run the {end} {} of loop {} apart",
                    counted(count.unsigned_abs() as usize, "iteration"),
                    name(id)
                ),
            ]
        }
        Step::Version => ["version".into(), "tell the compiler which arrays the checks show to be apart".into()],
    }
}
