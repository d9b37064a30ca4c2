//! Compares a colour target with what the launch file expects of it.

use crate::driver::picture_files;
use crate::launch::{ExpectedColors, ExpectedPixels};
use crate::{Diagnostic, ElementType, Error, Finding, Mismatch, Picture, Status};

fn decode(ty: ElementType, bits: u64) -> f32 {
    if ty == ElementType::U8 {
        bits as f32 / 255.0
    } else {
        ty.decode_float(bits) as f32
    }
}

/// The expected channels, pixel by pixel or once for all, and how many a pixel has.
fn load(expected: &ExpectedPixels) -> Result<(Vec<Option<f32>>, usize), Error> {
    let [.., width, height] = expected.rect;
    match &expected.colors {
        ExpectedColors::Listed(channels, count) => Ok((channels.clone(), *count)),
        ExpectedColors::Array(array) => {
            let buffer = array.load()?;
            let channels = (0..array.count).map(|at| Some(decode(array.ty, buffer.get(at))));
            Ok((channels.collect(), array.shape.get(2).copied().unwrap_or(1)))
        }
        ExpectedColors::Png(path) => match picture_files::read(path)? {
            picture if picture.extent.size == [width, height, 1] => Ok((
                picture
                    .bytes
                    .iter()
                    .map(|&it| Some(decode(ElementType::U8, it.into())))
                    .collect(),
                4,
            )),
            picture => {
                let [own_width, own_height, _] = picture.extent.size;
                Err(Error::invalid(format!(
                    "{} has {own_width} × {own_height} pixels, not {width} × {height}",
                    path.display()
                )))
            }
        },
    }
}

fn show(channels: impl IntoIterator<Item = Option<f32>>) -> String {
    let shown: Vec<_> = channels
        .into_iter()
        .map(|it| it.map_or("_".into(), |it| format!("{it:?}")))
        .collect();
    format!("({})", shown.join(", "))
}

/// Also gives the number of channels compared. There is no `picture` of a target that nothing wrote.
pub(crate) fn check_pixels(
    expected: &ExpectedPixels,
    picture: Option<&Picture>,
    size: [u32; 2],
) -> Result<(usize, Option<Finding>), Error> {
    let (channels, count) = load(expected).map_err(|error| error.at(expected.place.clone()))?;
    let [left, top, width, height] = expected.rect;
    let places = (top..top + height).flat_map(|y| (left..left + width).map(move |x| [x, y]));
    let matches = |(wanted, given): (&Option<f32>, f32)| {
        wanted.is_none_or(|it| {
            it == given
                || it.is_nan() && given.is_nan()
                || f64::from((it - given).abs()) <= expected.tolerance
        })
    };
    let (mut compared, mut wrong, mut first) = (0, 0, None);
    for ([x, y], wanted) in places.zip(channels.chunks(count).cycle()) {
        let index = (y * size[0] + x) as usize;
        let mut given = picture.map_or([0.0; 4], |it| it.pixels[index]);
        if expected.clamps {
            given = given.map(|it| if it > 0.0 { it.min(1.0) } else { 0.0 });
        }
        compared += wanted.iter().flatten().count();
        if !wanted.iter().zip(given).all(matches) {
            wrong += 1;
            first.get_or_insert(([x, y], index, wanted, given));
        }
    }
    let finding = first.map(|([x, y], index, wanted, given)| {
        let mismatch = Mismatch {
            buffer: format!("color{}", expected.target),
            index,
            expected: show(wanted.iter().copied()),
            actual: show(given.into_iter().take(count).map(Some)),
            count: wrong,
        };
        let Mismatch {
            buffer,
            expected: wanted,
            actual,
            ..
        } = &mismatch;
        let diagnostic = Diagnostic::new(format!(
            "pixel ({x}, {y}) of {buffer} is {actual}, but {wanted} is expected"
        ))
        .at(
            Some(expected.place.clone()),
            &format!("within {:.3e}", expected.tolerance),
        )
        .note(format!("wrong pixels: {wrong} of {}", width * height))
        .help("`--out DIR` writes the picture");
        Finding {
            mismatch: Some(mismatch),
            ..Finding::new("wrong-value", Status::Failed, diagnostic)
        }
    });
    Ok((compared, finding))
}
