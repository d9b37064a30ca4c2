//! The projection of a direction onto a face of a cube.

use wavestep_ir::Intrinsic;

use crate::builder::Expr;

/// `cubeid`, `cubesc`, `cubetc` or `cubema`. A tie goes to z, and then to y.
pub fn project<'b>(part: Intrinsic, [x, y, z]: [Expr<'b>; 3]) -> Expr<'b> {
    let is_z = z.fabs().at_least(x.fabs()) & z.fabs().at_least(y.fabs());
    let is_y = y.fabs().at_least(x.fabs());
    let by_axis = |[of_x, of_y, of_z]: [Expr<'b>; 3]| is_z.select(of_z, is_y.select(of_y, of_x));
    let major = by_axis([x, y, z]);
    let flipped = |value: Expr<'b>| major.below(0.0).select(-value, value);
    match part {
        Intrinsic::CubeFace => {
            by_axis([0.0, 2.0, 4.0].map(|face| x.lit(face)))
                + major.below(0.0).select(x.lit(1.0), 0.0)
        }
        Intrinsic::CubeS => by_axis([flipped(-z), x, flipped(x)]),
        Intrinsic::CubeT => by_axis([-y, flipped(z), -y]),
        _ => major * 2.0,
    }
}
