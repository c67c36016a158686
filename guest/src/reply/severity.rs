//! The words in which reviewers say how bad a finding is.

use super::punctuation::narrowed;
use crate::text::one_line;
use crate::wit::Severity;

/// Room for a word and a remark.
const TEXT_CHARS_MAX: usize = 200;

/// From the worst down. English comes first in each, then other languages.
const WORDS: [(Severity, &str); 6] = [
    (
        Severity::Critical,
        "critical crit blocker blocking fatal showstopper catastrophic p0 s0 sev0 \
         crítico crítica critico critica critique kritisch bloquant bloquante bloqueante krytyczny \
         критический критическая критично 严重 嚴重 致命 致命的 紧急 緊急 阻塞 阻断 クリティカル 치명적 심각",
    ),
    (
        Severity::Security,
        "security vulnerability seguridad segurança sécurité sicherheit безопасность 安全 セキュリティ 보안",
    ),
    (
        Severity::High,
        "high major error severe serious important significant urgent must mustfix required p1 s1 sev1 \
         alto alta grave importante haut haute élevé élevée majeur majeure hoch schwer hoog wysoki \
         высокий высокая 高 高い 较高 重要 重大 主要 错误 높음",
    ),
    (
        Severity::Medium,
        "medium med mid moderate warning warn normal should p2 s2 sev2 \
         medio media médio média moderado moderada moyen moyenne modéré mittel gemiddeld średni \
         средний средняя 中 中等 中程度 一般 警告 중간 보통",
    ),
    (
        Severity::Low,
        "low lowest minor nit nits nitpick trivial negligible suggestion style stylistic cosmetic optional polish \
         typo improvement enhancement recommendation consider advisory nonblocking noncritical p3 p4 p5 s3 s4 sev3 sev4 \
         bajo baja baixo baixa basso bassa menor leve sugerencia sugestão bas basse faible mineur mineure \
         niedrig gering laag niski низкий низкая 低 低い 较低 轻微 輕微 軽微 次要 建议 建議 提案 낮음 경미",
    ),
    (
        Severity::Info,
        "info informational informative information note notice none fyi hint tip comment remark observation \
         question praise información informação informativo nota remarque hinweis информация 信息 提示 情報 정보",
    ),
];

/// Chinese adds "level", "risk" or "priority" to the word with no space between.
const SUFFIXES: [&str; 7] = ["优先级", "风险", "風險", "问题", "级", "級", "危"];

const SIGNS: [(Severity, &str); 5] = [
    (Severity::Critical, "🚨⛔🛑"),
    (Severity::High, "🔴🟠❌"),
    (Severity::Medium, "🟡⚠"),
    (Severity::Low, "🟢🔵💡"),
    (Severity::Info, "⚪ℹ"),
];

/// A word that nobody knows is not assumed to be harmless.
pub fn severity(text: &str) -> Severity {
    known_severity(text).unwrap_or(Severity::High)
}

/// In `Minor (error handling)` the rest is a remark, which counts only if it says `critical`.
pub fn known_severity(text: &str) -> Option<Severity> {
    let text = narrowed(&one_line(text, TEXT_CHARS_MAX)).to_lowercase();
    let leading = text.split(['(', ':', '—', '–']).next().and_then(|part| part.split(" - ").next()).unwrap_or_default();
    match worst_in(&text) {
        Some(Severity::Critical) => Some(Severity::Critical),
        worst => worst_in(leading).or(worst),
    }
}

fn worst_in(text: &str) -> Option<Severity> {
    let mut named = Vec::new();
    let mut is_denied = false;
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        named.extend(match named_by(word) {
            // "Non-blocking" and "not critical" say that it can wait. "Not trivial" says nothing.
            Some(Severity::Critical | Severity::Security | Severity::High) if is_denied => Some(Severity::Low),
            _ if is_denied => None,
            severity => severity,
        });
        is_denied = matches!(word, "non" | "not" | "no") || (is_denied && word == "a");
    }
    let worst = WORDS.into_iter().find(|(severity, _)| named.contains(severity));
    let by_sign = || SIGNS.into_iter().find(|(_, signs)| signs.chars().any(|sign| text.contains(sign)));
    worst.or_else(by_sign).map(|(severity, _)| severity)
}

fn named_by(word: &str) -> Option<Severity> {
    let stem = SUFFIXES.into_iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    WORDS.into_iter().find(|(_, words)| words.split(' ').any(|known| known == stem)).map(|(severity, _)| severity)
}
