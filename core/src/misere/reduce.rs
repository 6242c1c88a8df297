//! Monoid reduction by partition refinement: merges elements that no multiplier distinguishes.
//!
//! This is DFA minimization with commuting input symbols. A partition that is stable under one
//! generator stays stable when another refines it, so each generator is processed only once. Its
//! transition is applied with exponents 1, 2, 4, … until no class splits.

use super::candidate::QuotientCandidate;
use super::coroutine::WorkBudget;
use super::monoid::{BipartiteMonoid, ElementOrigin};

const NO_SUBCLASS: u32 = u32::MAX;

pub async fn reduce_candidate(
    QuotientCandidate { monoid, elements }: QuotientCandidate,
    budget: &WorkBudget,
) -> QuotientCandidate {
    // The identity is N (class 0), and classes are numbered in the order of their first members.
    let mut classes: Vec<u32> = monoid.is_p.iter().map(|&is_p| is_p.into()).collect();
    let mut class_count = 1 + usize::from(monoid.is_p.contains(&true));
    for products in &monoid.products {
        let mut transition = products.clone();
        loop {
            let (refined, refined_count, work) = refine_classes(&classes, class_count, &transition);
            budget.charge_work(work).await;
            if refined_count == class_count {
                break;
            }
            (classes, class_count) = (refined, refined_count);
            transition = transition.iter().map(|&x| transition[x as usize]).collect();
        }
    }
    let elements = elements.iter().map(|&x| classes[x as usize]).collect();
    QuotientCandidate { monoid: merge_classes(&monoid, &classes), elements }
}

/// Splits each class by the class that `transition` maps its members to. Returns the refined
/// classes, their count and the work units used.
fn refine_classes(
    classes: &[u32],
    class_count: usize,
    transition: &[u32],
) -> (Vec<u32>, usize, usize) {
    // Each class has a linked list of subclasses, with nodes `(target class, previous subclass)`.
    let mut newest = vec![NO_SUBCLASS; class_count];
    let mut subclasses: Vec<(u32, u32)> = Vec::with_capacity(2 * class_count);
    let mut work = 6 * classes.len();
    let find_subclass = |(&class, &next): (&u32, &u32)| {
        let (target, newest) = (classes[next as usize], &mut newest[class as usize]);
        let mut subclass = *newest;
        while subclass != NO_SUBCLASS && subclasses[subclass as usize].0 != target {
            subclass = subclasses[subclass as usize].1;
            work += 3;
        }
        if subclass == NO_SUBCLASS {
            subclass = subclasses.len() as u32;
            subclasses.push((target, std::mem::replace(newest, subclass)));
        }
        subclass
    };
    let refined = classes.iter().zip(transition).map(find_subclass).collect();
    (refined, subclasses.len(), work)
}

/// Returns the monoid of `classes`. The least position of a class is that of its first member.
fn merge_classes(monoid: &BipartiteMonoid, classes: &[u32]) -> BipartiteMonoid {
    let mut representatives = Vec::new();
    for (element, &class) in classes.iter().enumerate() {
        if class as usize == representatives.len() {
            representatives.push(element);
        }
    }
    let mut kept_generators: Vec<usize> = Vec::new();
    let mut origins = vec![ElementOrigin::default()];
    for ElementOrigin { parent, generator } in
        representatives[1..].iter().map(|&representative| monoid.origins[representative])
    {
        if kept_generators.last() != Some(&(generator as usize)) {
            kept_generators.push(generator as usize);
        }
        origins.push(ElementOrigin {
            parent: classes[parent as usize],
            generator: kept_generators.len() as u32 - 1,
        });
    }
    let row = |&generator: &usize| {
        representatives
            .iter()
            .map(|&representative| classes[monoid.products[generator][representative] as usize])
            .collect()
    };
    BipartiteMonoid {
        generators: kept_generators.iter().map(|&generator| monoid.generators[generator]).collect(),
        products: kept_generators.iter().map(row).collect(),
        origins,
        is_p: representatives.iter().map(|&representative| monoid.is_p[representative]).collect(),
    }
}
