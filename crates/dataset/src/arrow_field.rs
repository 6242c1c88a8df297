//! Conversions between the Rust types of row fields and Arrow columns.
//!
//! Every integer is stored as int64, since unsigned and narrower types wrap silently in notebooks.

use std::sync::{Arc, LazyLock};

use arrow_array::builder::OffsetBufferBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, StringArray,
};
use arrow_schema::Field;

use crate::{ConjectureOutcome, StoppedBy};
use nimsweep_core::game::Status;

/// A row field type that converts to and from an Arrow column.
pub trait ArrowField: Sized + 'static {
    const NULLABLE: bool = false;

    /// Returns the value that represents null, or `None` if the type is not nullable.
    fn null_value() -> Option<Self> {
        None
    }

    /// Builds a column from `values`, storing `None` as null.
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef;

    /// Returns the value at `row_index`, or `None` if it cannot be represented as `Self`.
    fn read_value(column: &dyn Array, row_index: usize) -> Option<Self> {
        column.is_valid(row_index).then(|| Self::read_non_null(column, row_index)).flatten()
    }

    /// Like [`Self::read_value`], for a value that is known not to be null.
    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self>;
}

impl<T: ArrowField> ArrowField for Option<T> {
    const NULLABLE: bool = true;

    fn null_value() -> Option<Self> {
        Some(None)
    }

    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        T::build_column(values.map(|value| value.and_then(Option::as_ref)))
    }

    fn read_value(column: &dyn Array, row_index: usize) -> Option<Self> {
        if column.is_null(row_index) { Some(None) } else { Self::read_non_null(column, row_index) }
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        T::read_non_null(column, row_index).map(Some)
    }
}

impl ArrowField for String {
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.collect::<StringArray>())
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        Some(column.as_string_opt::<i32>()?.value(row_index).to_owned())
    }
}

/// Stores each variant of an enum with an `ALL` constant as its `Display` text.
macro_rules! impl_for_named_enum {
    ($kind:ty) => {
        const _: () = {
            static NAMES: LazyLock<Vec<String>> =
                LazyLock::new(|| <$kind>::ALL.iter().map(ToString::to_string).collect());

            impl ArrowField for $kind {
                fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
                    let names = values.map(|value| value.map(|&value| &NAMES[value as usize]));
                    Arc::new(names.collect::<StringArray>())
                }

                fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
                    let text = column.as_string_opt::<i32>()?.value(row_index);
                    NAMES.iter().position(|name| name == text).map(|index| Self::ALL[index])
                }
            }
        };
    };
}
impl_for_named_enum!(ConjectureOutcome);
impl_for_named_enum!(Status);
impl_for_named_enum!(StoppedBy);

impl ArrowField for i64 {
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(Option::<&Self>::copied).collect::<Int64Array>())
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        Some(column.as_primitive_opt::<Int64Type>()?.value(row_index))
    }
}

impl ArrowField for u64 {
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(|value| value.map(|&n| n as i64)).collect::<Int64Array>())
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        i64::read_non_null(column, row_index)?.try_into().ok()
    }
}

impl ArrowField for f64 {
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(Option::<&Self>::copied).collect::<Float64Array>())
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        Some(column.as_primitive_opt::<Float64Type>()?.value(row_index))
    }
}

impl ArrowField for bool {
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        Arc::new(values.map(Option::<&Self>::copied).collect::<BooleanArray>())
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        Some(column.as_boolean_opt()?.value(row_index))
    }
}

impl<T: ArrowField> ArrowField for Vec<T> {
    fn build_column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
        let lists: Vec<_> = values.collect();
        let mut offsets = OffsetBufferBuilder::new(lists.len());
        lists.iter().for_each(|list| offsets.push_length(list.map_or(0, Vec::len)));
        let items = T::build_column(lists.iter().flatten().flat_map(|list| list.iter().map(Some)));
        let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        let validity = lists.iter().map(Option::is_some).collect();
        Arc::new(ListArray::new(field, offsets.finish(), items, Some(validity)))
    }

    fn read_non_null(column: &dyn Array, row_index: usize) -> Option<Self> {
        let list = column.as_list_opt::<i32>()?.value(row_index);
        (0..list.len()).map(|item_index| T::read_value(&list, item_index)).collect()
    }
}
