//! What `doctor` checks of a cluster's database.

use crate::{
    store::{Database, DatabaseUrl, postgres},
    youtube::diagnose::{Finding, Verdict},
};

pub async fn examine(url: &DatabaseUrl) -> Vec<Finding> {
    let finding = |verdict, detail| Finding { step: "database", verdict, cause: None, detail };
    let examine = async { postgres::examine(&Database::new(url)?).await };
    match examine.await {
        Err(error) => vec![finding(Verdict::Failed, format!("Cannot use {url}: {error}."))],
        Ok(found) => {
            let store = if found.has_schema { "with a store" } else { "with no store yet" };
            let summary = finding(Verdict::Ok, format!("{url}, PostgreSQL {}, {store}", found.server_version));
            let risks = found.risks.into_iter().map(|risk| finding(Verdict::Warning, risk.into()));
            [summary].into_iter().chain(risks).collect()
        }
    }
}
