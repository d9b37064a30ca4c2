//! The target triple and the data layout.

use super::Result;
use super::lexer::{Cursor, Token, bare};
use super::spelling::{self, Spelling};
use crate::{Abi, AddressSpace, DataLayout, Intrinsic};

const AMDGCN_LAYOUT: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-\
    p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-\
    v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";

const R600_LAYOUT: &str = "e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-\
    v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1";

/// The ABI that the string at `triple` selects.
pub(super) fn stated_abi(triple: Option<Cursor>) -> Result<Option<Abi>> {
    let Some(cursor) = triple else {
        return Ok(None);
    };
    let triple = cursor.clone().string()?;
    let mut parts = triple.split('-');
    match (parts.next(), parts.nth(1).unwrap_or_default()) {
        (Some(""), _) => Ok(None),
        (Some("amdgcn"), "mesa3d") => Ok(Some(Abi::Mesa)),
        (Some("amdgcn"), "amdhsa") => Ok(Some(Abi::Hsa { version: 5 })),
        (Some("amdgcn"), "" | "unknown") => Ok(Some(Abi::Bare)),
        (Some("r600"), _) => Ok(Some(Abi::R600)),
        _ => Err(cursor.error(format!(
            "the target `{triple:.60}` is not supported; \
             use amdgcn-mesa-mesa3d, amdgcn-amd-amdhsa, amdgcn-- or r600--"
        ))),
    }
}

/// The ABI of text with no triple. The types' sizes depend on it, so it is chosen before any body is read.
pub(super) fn implied_abi(text: &str, default: Abi) -> Abi {
    use Intrinsic::{Export, ExportPacked, InterpMov, InterpP1, InterpP2};
    if default != Abi::R600 {
        return default;
    }
    let mut is_call = false;
    for cursor in Cursor::new(text).rest() {
        if cursor.text == "call" {
            is_call = true;
        } else if cursor.token == Token::Global
            && std::mem::take(&mut is_call)
            && let Some(Spelling::Intrinsic(intrinsic)) = spelling::lookup(bare(cursor.text))
            && matches!(
                intrinsic,
                Export | ExportPacked | InterpMov | InterpP1 | InterpP2
            )
        {
            return Abi::Mesa;
        }
    }
    default
}

/// The target's own layout. As with llc, it overrides whatever the text states.
pub(crate) fn data_layout(abi: Abi) -> DataLayout {
    let text = match abi {
        Abi::R600 => R600_LAYOUT,
        _ => AMDGCN_LAYOUT,
    };
    let mut layout = DataLayout {
        text: text.into(),
        ..DataLayout::default()
    };
    for (kind, fields) in text.split('-').map(|entry| entry.split_at(1)) {
        // `p:` is short for `p0:`.
        let numbers = fields.split(':').map(|field| field.parse().unwrap_or(0));
        match (kind, &numbers.collect::<Vec<u32>>()[..]) {
            ("p", &[space, size, align, ..]) => {
                layout
                    .pointers
                    .push((AddressSpace(space as u8), size, align))
            }
            ("i", &[width, align]) => layout.integers.push((width, align)),
            ("v", &[size, align]) => layout.vectors.push((size, align)),
            _ => {}
        }
    }
    layout
}
