//! Reads what XGBoost's `save_model("model.json")` writes.

use std::mem;

use serde::Deserialize;

use crate::model::{Link, Model, Node, Output};

/// Building and dropping a tree recurse.
const DEEPEST: usize = 1000;
const MOST_OUTPUTS: usize = 1 << 20;

#[derive(Deserialize)]
struct File {
    learner: Learner,
}

#[derive(Deserialize)]
struct Learner {
    learner_model_param: Parameters,
    objective: Objective,
    gradient_booster: Booster,
}

/// XGBoost writes these numbers as strings.
#[derive(Deserialize)]
struct Parameters {
    base_score: String,
    num_class: String,
    num_feature: String,
    num_target: Option<String>,
}

#[derive(Deserialize)]
struct Objective {
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
enum Booster {
    Gbtree { model: Trees },
}

#[derive(Deserialize)]
struct Trees {
    trees: Vec<Tree>,
    /// The output that each tree adds to.
    tree_info: Vec<usize>,
    /// Only a model that was trained with dropout has these.
    weight_drop: Option<Vec<f32>>,
}

/// An array for each property of the nodes. A leaf has its value in `split_conditions`.
#[derive(Deserialize)]
struct Tree {
    tree_param: TreeParameters,
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_indices: Vec<u32>,
    split_conditions: Vec<f32>,
    default_left: Vec<u8>,
    #[serde(default)]
    categories: Vec<u32>,
}

#[derive(Deserialize)]
struct TreeParameters {
    size_leaf_vector: String,
}

pub fn parse(text: &str) -> Result<Model, String> {
    let File { learner } =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
    let Learner { learner_model_param: parameters, objective, gradient_booster: Booster::Gbtree { model } } =
        learner;
    let link = match objective.name.as_str() {
        "reg:squarederror" | "reg:absoluteerror" | "reg:pseudohubererror" => Link::Identity,
        "binary:logistic" | "reg:logistic" => Link::Logistic,
        "count:poisson" | "reg:gamma" | "reg:tweedie" => Link::Exponential,
        "multi:softprob" => Link::Softmax,
        other => return Err(format!("the objective {other:?} is not supported")),
    };
    let features = number(&parameters.num_feature)?;
    let count =
        number::<usize>(&parameters.num_class)?.max(parameters.num_target.as_deref().map_or(Ok(1), number)?);
    let bases = parameters
        .base_score
        .trim_matches(['[', ']'])
        .split(',')
        .map(number)
        .collect::<Result<Vec<f32>, _>>()?;
    if !(1..=MOST_OUTPUTS).contains(&count) || ![1, count].contains(&bases.len()) {
        return Err(format!("it has {count} outputs and {} base scores", bases.len()));
    } else if model.trees.len() != model.tree_info.len() {
        return Err("it does not say which output each tree is for".to_owned());
    } else if model.weight_drop.is_some_and(|weights| !weights.is_empty()) {
        return Err("dropout is not supported".to_owned());
    }

    // A base score is a prediction, and the trees add to what comes before the link.
    let before_link = |base: f32| match link {
        Link::Identity | Link::Softmax => base,
        Link::Logistic => (base / (1.0 - base)).ln(),
        Link::Exponential => base.ln(),
    };
    let output = |&base| Output { base: before_link(base), trees: Vec::new() };
    let mut outputs = Vec::from_iter(bases.iter().cycle().take(count).map(output));
    for (number, (tree, &output)) in model.trees.iter().zip(&model.tree_info).enumerate() {
        let root = tree.root(features).map_err(|reason| format!("tree {number} {reason}"))?;
        outputs
            .get_mut(output)
            .ok_or(format!("tree {number} is for an output that it lacks"))?
            .trees
            .push(root);
    }
    Ok(Model { features, outputs, link })
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("{text:?} is not a valid number"))
}

impl Tree {
    fn root(&self, features: usize) -> Result<Node, &'static str> {
        let lens = [
            self.right_children.len(),
            self.split_indices.len(),
            self.split_conditions.len(),
            self.default_left.len(),
        ];
        if !self.categories.is_empty() {
            Err("has categorical splits, which are not supported")
        } else if !["0", "1"].contains(&self.tree_param.size_leaf_vector.as_str()) {
            Err("has vectors as leaves, which are not supported")
        } else if lens != [self.left_children.len(); 4] {
            Err("has arrays of different lengths")
        } else if self
            .split_indices
            .iter()
            .zip(&self.left_children)
            .any(|(&feature, &left)| left >= 0 && feature as usize >= features)
        {
            Err("splits on a feature that the model lacks")
        } else {
            self.node(0, 0, &mut vec![false; self.left_children.len()])
        }
    }

    fn node(&self, index: i64, depth: usize, is_used: &mut [bool]) -> Result<Node, &'static str> {
        let index = index as usize;
        if is_used.get_mut(index).is_none_or(|is_used| mem::replace(is_used, true)) {
            return Err("has a node that is missing or has two parents");
        } else if depth > DEEPEST {
            return Err("is more than 1000 levels deep, which is the limit");
        } else if self.left_children[index] < 0 {
            return Ok(Node::Leaf(self.split_conditions[index]));
        }
        Ok(Node::Split {
            feature: self.split_indices[index],
            threshold: self.split_conditions[index],
            missing_is_below: self.default_left[index] != 0,
            below: Box::new(self.node(self.left_children[index], depth + 1, is_used)?),
            above: Box::new(self.node(self.right_children[index], depth + 1, is_used)?),
        })
    }
}
